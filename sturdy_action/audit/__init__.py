"""Tests the tests: finds cases that are too loose, cannot pass or leave something untested. Pure."""

from .auditor import RULES, audit_inquiries, audit_suite
from .naive_agents import best_naive_try, naive_inquiries, naive_passes, read_example
from .untested import looks_like_a_write
