"""Test an AI agent's tool-calling decisions on every pull request."""

__version__ = "1.0.0"
