"""Gathers the pages of an MCP server's list. It keeps all that is usable, and warns of the rest."""

from typing import Any

from mcp.types import ToolAnnotations

from sturdy_action.core import Json, JsonError, clip, compact_json, decoded, limits, parse_within_limits, show
from sturdy_action.tools.shapes import list_at
from sturdy_action.tools.toolset import schema_in


class Listing:
    def __init__(self) -> None:
        self.tools: list[Json] = []
        # Each goes on from "The MCP server".
        self.warnings: list[str] = []
        # What a program printed, to explain an empty list.
        self.last_words = ""
        self.cursor: str | None = None
        self.is_whole = False
        self._cursors: list[str | None] = []
        self._seen: dict[str | bytes, Any] = {}

    def add(self, page: Json) -> None:
        """Takes the page that `cursor` led to."""
        known = len(self._seen)
        listed = list_at(page, "tools")
        for tool in listed:
            self._take(tool)
        self._cursors.append(self.cursor)
        following = page.get("nextCursor")
        self.cursor = str(following) if type(following) in (str, int) else None  # an empty string is a cursor too
        goes_round = len(self._seen) == known and (bool(listed) or self.cursor in self._cursors)
        if self.cursor and goes_round:
            self._warn("repeats a page of its list, which was taken for the end.")
        self.is_whole = self.cursor is None or goes_round
        if not self.is_whole and len(self._cursors) >= limits.TOOL_PAGES:
            raise ValueError(f"its list does not end within the limit of {limits.TOOL_PAGES:,} pages")

    def _take(self, tool: Any) -> None:
        name = tool.get("name") if isinstance(tool, dict) else None
        if not isinstance(name, str) or not name.strip():
            self._seen[compact_json(tool)] = tool
            self._warn(f"lists a tool with no name, which is left out: {show(tool)}")
        elif name not in self._seen:
            self._seen[name] = tool
            self._keep(tool, f"`{clip(name, 80)}`")
        elif compact_json(tool) != compact_json(self._seen[name]):
            self._warn(f"lists two different tools as `{clip(name, 80)}`. The first is kept.")

    def _keep(self, tool: Json, name: str) -> None:
        schema = decoded(tool.get("inputSchema")) or schema_in(tool)
        if not isinstance(schema, dict):
            self._warn(f"gives {name} an `inputSchema` that is no object, so the tool is left out.")
            return
        description = tool.get("description")
        if not isinstance(description, str | None):
            self._warn(f"gives {name} a `description` that is no text, which is left out.")
            description = None
        if schema and not schema.get("type"):  # a model's API insists on it
            schema = {**schema, "type": "object"}
        hints = self._hints(tool.get("annotations") or {}, name)
        kept = {"name": tool["name"], "description": description, "parameters": schema, "annotations": hints}
        try:  # as the tools file will be read
            self.tools += parse_within_limits(compact_json([kept]).decode())
        except JsonError as error:
            self._warn(f"lists {name}, which is left out: {error}")

    def _hints(self, annotations: Any, name: str) -> Json:
        hints: Json = {}
        if not isinstance(annotations, dict):
            self._warn(f"gives {name} `annotations` that are no object, which are left out.")
            return hints
        for key, value in annotations.items():
            try:
                hints |= ToolAnnotations.model_validate({key: value}).model_dump(by_alias=True, exclude_none=True)
            except ValueError:
                self._warn(f"gives {name} a `{clip(key, 80)}` of {show(value)}, which is left out.")
        return hints

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
