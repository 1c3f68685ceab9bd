"""The spellings that are only ever read."""
