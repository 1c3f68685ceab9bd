from sturdy_action.core import Json
from sturdy_action.model import Request

from .format import Api


class Service(Api):
    """The command protocol, by POST."""

    name = "http"
    key_variable = None
    is_model = False

    def url(self, endpoint: str) -> str:
        return endpoint

    def body(self, request: Request) -> Json:
        return request.written()
