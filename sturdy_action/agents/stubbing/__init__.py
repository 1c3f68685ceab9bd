"""Stubs each tool's own function, so that it does not matter who calls it.

It runs in the user's interpreter, so it uses the standard library alone and works on Python 3.8.
"""
