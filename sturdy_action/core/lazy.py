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
    import difflib
    import hashlib
    import html
    import ssl
    import tempfile
    import zipfile
    from concurrent import futures
    from xml.etree import ElementTree

    import dotenv
    import filelock
    import markdown_it
    import psutil
    import regex
    import requests
    import sseclient
    import tqdm
    import urllib3
    import yaml
else:
    dotenv, filelock, markdown_it = map(_LazyModule, ("dotenv", "filelock", "markdown_it"))
    psutil, regex = map(_LazyModule, ("psutil", "regex"))
    requests, sseclient, tqdm, urllib3, yaml = map(_LazyModule, ("requests", "sseclient", "tqdm", "urllib3", "yaml"))
    # Together, these standard ones would take a small run to its speed limit.
    difflib, hashlib, html, tempfile, zipfile = map(_LazyModule, ("difflib", "hashlib", "html", "tempfile", "zipfile"))
    futures, ssl, ElementTree = map(_LazyModule, ("concurrent.futures", "ssl", "xml.etree.ElementTree"))
