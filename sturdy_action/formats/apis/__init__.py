"""A module for each model API: its requests, its responses and its streams."""
