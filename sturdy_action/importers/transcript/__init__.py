"""A logged conversation as a draft case."""
