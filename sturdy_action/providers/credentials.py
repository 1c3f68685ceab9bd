"""The key and the `headers` for an endpoint, from the variables that the settings name."""

import re
from collections.abc import Mapping

from sturdy_action.core import SturdyError, add_secret
from sturdy_action.formats import Api
from sturdy_action.settings import Settings


class MissingKeyError(SturdyError):
    """The endpoint needs a key, and the environment has none."""


class Credentials:
    def __init__(self, settings: Settings, api: Api, environ: Mapping[str, str]) -> None:
        self._variable = settings.api_key_env or api.key_variable
        self._named = settings.headers or {}
        self.key = _value(self._variable, "`api-key-env`", environ) if self._variable else ""
        if settings.api_key_env and not self.key:
            raise self._missing_key()
        self.headers = header_values(self._named, environ)

    def refused(self, url: str, why: str) -> SturdyError:
        variables = [*([self._variable] if self.key else []), *self._named.values()]
        if not variables:
            return self._missing_key()
        named = " or ".join(f"`{name}`" for name in variables)
        return SturdyError(f"`{url}` refused the key in {named} ({why}). Replace the key.")

    def _missing_key(self) -> MissingKeyError:
        if not self._variable:
            return MissingKeyError("The endpoint wants a key. Name the variable that holds it in `api-key-env`.")
        return _empty("The endpoint needs a key", self._variable)


def header_values(named: Mapping[str, str], environ: Mapping[str, str]) -> dict[str, str]:
    values = {name: _value(variable, "Each of `headers`", environ) for name, variable in named.items()}
    for name, value in values.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise SturdyError(f"`{name}` in `headers` cannot be a header's name. Write one such as `X-Team`.")
        if not value:
            raise _empty(f"The header `{name}` needs a value", named[name])
    return values


def _value(variable: str, setting: str, environ: Mapping[str, str]) -> str:
    """A key that was pasted by mistake must not be echoed as a missing variable's name."""
    is_a_name = variable.isidentifier() and (variable in environ or variable.isupper() or len(variable) < 24)
    if not is_a_name or variable.startswith("INPUT_"):
        add_secret(variable)
        raise SturdyError(f"{setting} takes the name of a variable, such as `MY_KEY`, and not the key itself.")
    value = environ.get(variable, "").strip()
    for secret in (value, value.partition(" ")[2]):
        add_secret(secret)
    return value


def _empty(need: str, variable: str) -> MissingKeyError:
    return MissingKeyError(
        f"{need}, and `{variable}` is empty. Set it; in a workflow, with "
        f"`{variable}: ${{{{ secrets.{variable} }}}}` under the step's `env:`."
    )
