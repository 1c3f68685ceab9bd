"""The `judge` setting, whose keys mean what they do for an agent."""

from msgspec.structs import replace

from .definitions import Settings

JUDGE_KINDS = ("endpoint", "function", "command")
JUDGE_KEYS = (*JUDGE_KINDS, "api", "model", "params", "api-key-env", "headers")


def judge_settings(settings: Settings) -> Settings:
    """As if the judge were the agent."""
    shared = Settings(python=settings.python, timeout=settings.timeout, retries=settings.retries)
    return replace(shared, **{name.replace("-", "_"): value for name, value in (settings.judge or {}).items()})
