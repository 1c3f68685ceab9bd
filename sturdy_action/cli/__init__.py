"""`sturdy`, the command line."""
