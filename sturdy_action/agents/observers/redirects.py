"""Sends the agent's requests for a model to the relay, from inside its HTTP client.

Here each request shows its true address, wherever that was set, and the agent's code still sees it as it was.
"""

from __future__ import annotations

import contextvars
import copy
import functools
import json
import os
import re
import subprocess
import urllib.parse
from typing import Any

from .imports import after_import

_UNSENT_HEADER = "X-Sturdy-Unsent"
_SCHEMES = {"http", "https", "all"}
_A_MODELS_ROUTE = (
    r"/(chat/completions|completions|responses|messages|embeddings|embed|moderations|rerank|chat|generate)/?$"
)
# These name the model in the path.
_A_NAMED_MODELS_ROUTE = r"/(models/[^/]+:\w+|deployments/[^/]+/(chat/completions|embeddings))$"


class Redirects:
    def __init__(self, plan: dict[str, Any]) -> None:
        self._upstreams = [f"{each}/" for each in plan["upstreams"]]
        self._variables = plan["variables"]
        self._job_has_a_proxy = any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ)
        self._latest = plan["address"]
        # A task that outlives its trial keeps that trial's address. A thread inherits nothing, and takes the latest.
        self._own: contextvars.ContextVar[str] = contextvars.ContextVar("sturdy_trial")
        # The upstreams that each trial has shown.
        self._shown: dict[str, list[str]] = {}

    def install(self) -> None:
        after_import("httpx", self._hook_httpx)
        after_import("httpx2", self._hook_httpx)
        after_import("requests.adapters", self._hook_requests)
        after_import("urllib.request", self._hook_urllib)
        after_import("aiohttp.client", self._hook_aiohttp)
        self._hook_children()

    def begin(self, address: str) -> None:
        """From now on, requests are this trial's."""
        self._latest = address
        self._own.set(address)

    def _relayed(self, url: str, body: Any, proxy: Any) -> str | None:
        """The relay's address for this request, if it is for a model or for another route of a model's upstream."""
        if proxy and not self._job_has_a_proxy:  # it is the code's own, and the relay would go past it
            return None
        address = self._own.get(self._latest)
        parts = urllib.parse.urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        if parts.scheme not in ("http", "https") or address.startswith(f"{origin}/"):
            return None
        shown = self._shown.setdefault(address, [])
        if not f"{origin}{parts.path}".startswith((*self._upstreams, *shown)):
            route = re.search(_A_NAMED_MODELS_ROUTE, parts.path)
            if not route and _names_a_model(body):
                route = re.search(_A_MODELS_ROUTE, parts.path)
            if not route:
                return None
            shown.append(f"{origin}{parts.path[: route.start()]}/")
        return f"{address}/{origin.replace('://', '/')}{parts.path}?{parts.query}".rstrip("?")

    def _hook_httpx(self, httpx: Any) -> None:
        import ssl  # a sixth of a worker's start

        send, send_async = httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request
        # A connection for each request, so that none is bound to an event loop.
        plain = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "limits": httpx.Limits(max_keepalive_connections=0)}

        def turned(transport: Any, request: Any) -> Any:
            proxy = getattr(getattr(transport, "_pool", None), "_proxy_url", None)
            if url := self._relayed(str(request.url), getattr(request, "_content", None), proxy):
                options = {"headers": request.headers, "stream": request.stream, "extensions": request.extensions}
                return httpx.Request(request.method, url, **options)
            return None

        def handle(transport: Any, request: Any) -> Any:
            if relayed := turned(transport, request):
                response = send(httpx.HTTPTransport(**plain), relayed)
                if _UNSENT_HEADER not in response.headers:
                    return response
                response.close()
            return send(transport, request)

        async def handle_async(transport: Any, request: Any) -> Any:
            if relayed := turned(transport, request):
                response = await send_async(httpx.AsyncHTTPTransport(**plain), relayed)
                if _UNSENT_HEADER not in response.headers:
                    return response
                await response.aclose()
            return await send_async(transport, request)

        httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request = handle, handle_async

    def _hook_requests(self, adapters: Any) -> None:
        send = adapters.HTTPAdapter.send

        def send_relayed(adapter: Any, request: Any, *arguments: Any, **keywords: Any) -> Any:
            if url := self._relayed(request.url, request.body, set(keywords.get("proxies") or ()) & _SCHEMES):
                relayed = request.copy()
                relayed.url = url
                response = send(adapter, relayed, *arguments, **{**keywords, "proxies": {}})
                if _UNSENT_HEADER not in response.headers:
                    response.url, response.request = request.url, request
                    return response
            return send(adapter, request, *arguments, **keywords)

        adapters.HTTPAdapter.send = send_relayed

    def _hook_urllib(self, module: Any) -> None:
        send = module.OpenerDirector._open

        def send_relayed(opener: Any, request: Any, data: Any = None) -> Any:
            proxy = {name for handler in opener.handlers for name in getattr(handler, "proxies", ())} & _SCHEMES
            if url := self._relayed(request.full_url, request.data, proxy):
                relayed = copy.copy(request)
                relayed.full_url = url
                response = module.HTTPHandler().http_open(relayed)
                if _UNSENT_HEADER not in response.headers:
                    response.url = request.full_url
                    return response
            return send(opener, request, data)

        module.OpenerDirector._open = send_relayed

    def _hook_aiohttp(self, client: Any) -> None:
        send = client.ClientSession._request

        async def send_relayed(session: Any, method: str, str_or_url: Any, **keywords: Any) -> Any:
            body = keywords.get("json") or keywords.get("data")
            is_whole = getattr(session, "_base_url", None) is None
            if is_whole and (url := self._relayed(str(str_or_url), body, keywords.get("proxy"))):
                response = await send(session, method, url, **{**keywords, "proxy": None})
                if _UNSENT_HEADER not in response.headers:
                    return response
                response.release()
            return await send(session, method, str_or_url, **keywords)

        client.ClientSession._request = send_relayed

    def _hook_children(self) -> None:
        """A program that the agent starts is pointed at the relay as a command is."""
        start = subprocess.Popen.__init__
        original = dict(os.environ)

        @functools.wraps(start)
        def start_relayed(process: Any, *arguments: Any, **keywords: Any) -> None:
            given = os.environ if keywords.get("env") is None else keywords["env"]
            address = self._own.get(self._latest)
            turned = {
                name: address + tail for name, tail in self._variables.items() if given.get(name) == original.get(name)
            }
            if turned and len(arguments) < 11:  # the eleventh would be `env`
                keywords["env"] = {**given, **turned}
            start(process, *arguments, **keywords)

        subprocess.Popen.__init__ = start_relayed  # type: ignore[method-assign,assignment]


def _names_a_model(body: Any) -> bool:
    """Many services have a route such as `/messages`."""
    try:
        value = json.loads(body) if isinstance(body, (str, bytes)) else body
    except ValueError:
        return False
    return isinstance(value, dict) and "model" in value
