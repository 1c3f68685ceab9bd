"""Logged conversations as draft cases."""
