"""The libraries that are slow to import. Each is loaded when it is first used."""

import importlib
from typing import TYPE_CHECKING, Any


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        value = vars(self)[attribute] = getattr(importlib.import_module(self._name), attribute)
        return value


if TYPE_CHECKING:
    import asyncio
    import difflib
    import hashlib
    import http.server as http_server
    import secrets
    import tempfile
    import zipfile
    from concurrent import futures
    from xml.etree import ElementTree

    import dotenv
    import filelock
    import jinja2
    import psutil
    import regex
    import requests
    import tqdm
    import urllib3
    import yaml
else:
    asyncio, futures, hashlib, zipfile = map(_LazyModule, ("asyncio", "concurrent.futures", "hashlib", "zipfile"))
    jinja2, psutil, regex, requests = map(_LazyModule, ("jinja2", "psutil", "regex", "requests"))
    http_server, tqdm, urllib3, yaml = map(_LazyModule, ("http.server", "tqdm", "urllib3", "yaml"))
    difflib, filelock, secrets, tempfile = map(_LazyModule, ("difflib", "filelock", "secrets", "tempfile"))
    dotenv, ElementTree = _LazyModule("dotenv"), _LazyModule("xml.etree.ElementTree")
