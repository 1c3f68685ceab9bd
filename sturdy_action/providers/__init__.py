"""The one client for a model's API: its key, its pace, its errors and each provider's quirks."""

from .client import Client
from .credentials import MissingKeyError
