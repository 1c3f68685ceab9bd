"""Reads commits, and fetches those that the checkout lacks. The user's repository is never written to."""

from .command import BaseUnavailableError
from .repository import Difference, Repository
from .trees import CheckoutTree, GitObjects, GitTree, is_a_leftover, repository_root
