"""The tools of one or more MCP servers, as one list."""

from collections.abc import Iterator, Sequence

from sturdy_action.core import Json, Log, SturdyError, clip, same_json
from sturdy_action.process import Workplace

from .mcp_config import Choice, Program
from .mcp_server import list_address, list_program, subject


def tools_of(choices: Sequence[Choice], workplace: Workplace, timeout: float, log: Log) -> list[Json]:
    by_name: dict[str, tuple[str, Json]] = {}
    for server, tool in _listed(choices, workplace, timeout, log):
        first, kept = by_name.setdefault(tool["name"], (server, tool))
        if kept is tool:
            continue
        both = f"The MCP servers {first} and {server} both have a tool `{clip(tool['name'], 80)}`"
        if not same_json(kept, tool):
            raise SturdyError(f"{both}. Pull each to its own file with `--server`, or add it to one's `excludeTools`.")
        log.status(f"warning: {both}. The two are alike, so it is written once.")
    if not by_name:
        raise SturdyError("The MCP servers offer no tools. Check `includeTools` and `excludeTools`, and `--server`.")
    return [tool for _, tool in by_name.values()]


def _listed(choices: Sequence[Choice], workplace: Workplace, timeout: float, log: Log) -> Iterator[tuple[str, Json]]:
    for choice in choices:
        server = choice.server
        name = f"`{clip(server.name, 200)}`"
        if isinstance(server, Program):
            listing = list_program(server, workplace, timeout)
        else:
            listing = list_address(server, workplace.environ, timeout)
        for warning in listing.warnings:
            log.status(f"warning: {subject(server)} {warning}")
        if not listing.tools:
            message = f"{subject(server)} lists no tools.{listing.last_words}"
            if len(choices) == 1:
                raise SturdyError(message)
            log.status(f"warning: {message}")
        yield from ((name, tool) for tool in listing.tools if choice.offers(tool["name"]))
