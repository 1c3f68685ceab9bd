"""What is wrong with tool definitions, and where."""

from sturdy_action.core import Place


class ToolError(Exception):
    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place
