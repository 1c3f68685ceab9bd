"""Tests the tests: one rule for each way that a case can be vacuous. Pure, and calls no model."""

from .auditor import audit_suite
from .findings import Audit, Finding
from .naive_passes import NaivePass, naive_passes

__all__ = ["Audit", "Finding", "NaivePass", "audit_suite", "naive_passes"]
