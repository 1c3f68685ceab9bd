"""Recognises an MCP client's configuration, which names servers and holds no tools."""

from typing import Any

from sturdy_action.core import Json, Place

from .shapes import object_at

# The last is in VS Code's `settings.json`.
_PLACES = (("mcpServers",), ("servers",), ("mcp", "servers"))


def servers_in(data: Any) -> tuple[Place, Json]:
    """Where the servers stand, and each by its name. The place is empty in any other kind of file."""
    if isinstance(data, dict):
        for *around, key in _PLACES:
            servers = (object_at(data, *around) if around else data).get(key)
            if isinstance(servers, dict):
                return (*around, key), servers
    return (), {}
