"""Reads commits, and fetches those that the checkout lacks. The user's repository is never written to."""

from .checkout import CheckoutTree, ignored_by_git, repository_root
from .command import BaseUnavailableError
from .repository import Repository
from .tree import GitObjects, GitTree
