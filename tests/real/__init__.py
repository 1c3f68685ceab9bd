"""Tests against real programs, which they install into a cache folder: `make test-real`."""
