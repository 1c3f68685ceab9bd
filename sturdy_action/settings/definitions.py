"""Every setting, once. The flags, the action's inputs, the editor's schema and the manual's table come from here."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from sturdy_action.core import Json, limits
from sturdy_action.formats import APIS
from sturdy_action.model import Accept, Budgets, NaiveAgent, Rules
from sturdy_action.model.comparison import FailOn, Rate, ReplyChecks, Trials

FILE_NAMES = ("sturdy.yml", "sturdy.yaml")
LIVE_AGENTS = ("command", "function", "endpoint", "agent")
# These settings each name a helper, with keys that mean what they do for an agent.
HELPERS = ("judge", "simulator")
HELPER_KINDS = ("endpoint", "function", "command")
HELPER_KEYS = (*HELPER_KINDS, "api", "model", "params", "api-key-env", "headers")
# A change cannot loosen its own gate, so the base's values of these apply.
GATE_SETTINGS = (
    *("fail-on", "missing-base", "no-audit", "watch", "confirm", "false-block-rate", "baseline"),
    *("reply-checks", "judge", "simulator", "meaning-model", "max-increase"),
)

if TYPE_CHECKING:
    ApiName = str
else:
    ApiName = Literal[tuple(APIS)]

# A title is the value's name in `--help`.
Text = Annotated[str, Meta(title="TEXT", pattern=r"^[^\x00]+$")]
Path = Annotated[str, Meta(title="PATH", pattern=r"^[^\x00]+$")]
Function = Annotated[
    str, Meta(title="MOD:FN", pattern=r"^[^\s:]+:[^\s:]+$", examples=["package.module:function", "src/agent.ts:agent"])
]
Url = Annotated[str, Meta(title="URL", pattern=r"^https?://\S+$", examples=["https://host/v1"])]
Seconds = Annotated[float, Meta(title="SECONDS", ge=0.01, le=86400)]
Concurrency = Annotated[int, Meta(ge=1, le=512)]
Repeats = Annotated[int, Meta(ge=1, le=limits.TRIALS)]
Params = Annotated[Json, Meta(title="JSON")]
Helper = Annotated[Json, Meta(title="JSON", extra={"is_helper": True})]
MaxIncrease = Annotated[Budgets, Meta(title="MEASURE:SHARE")]
Headers = Annotated[
    dict[str, str],
    Meta(title="NAME:VARIABLE", max_length=limits.HEADERS, extra={"pair": "`X-Team: TEAM_ID`, each naming a variable"}),
]
ToolCode = Annotated[
    dict[str, Function],
    Meta(title="TOOL:MOD:FN", max_length=limits.TOOL_CODE, extra={"pair": "`issue_refund: shop.payments:refund`"}),
]
_GATE = Rules()


def _about(description: str, **more: Any) -> Meta:
    return Meta(description=description, **more)


class Settings(Struct, frozen=True, rename="kebab"):
    cases: Annotated[tuple[Path, ...], _about("Case files, folders or globs. Default: `cases`.")] = ("cases",)
    theme: Annotated[tuple[Text, ...], _about("Run only these themes.", title="NAME")] = ()
    case: Annotated[tuple[Text, ...], _about("Run only these case ids or globs.", title="NAME")] = ()

    responses: Annotated[
        Path | None, _about("Recorded replies to grade: a file, or a folder such as `recordings/`.")
    ] = None
    command: Annotated[Text | None, _about("A shell command that reads a case on stdin and prints a reply.")] = None
    function: Annotated[
        Function | None,
        _about("A function or a framework's agent: `app:agent`, or `src/agent.ts:agent` for Node."),
    ] = None
    endpoint: Annotated[Url | None, _about("The URL of a model's API, or of an agent service.")] = None
    agent: Annotated[NaiveAgent | None, _about("A built-in naive agent.")] = None
    api: Annotated[ApiName, _about("What `endpoint` speaks. Default: `openai`.")] = "openai"
    model: Annotated[Text | None, _about("The model to ask at `endpoint`.")] = None
    system_prompt: Annotated[Path | None, _about("A file with the system prompt for `endpoint`.")] = None
    params: Annotated[Params | None, _about("Extra request parameters for `endpoint`, as an object.")] = None
    api_key_env: Annotated[
        Text | None,
        _about(
            "The name of the variable that holds the key. Default: `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`, by `api`."
        ),
    ] = None
    headers: Annotated[
        Headers | None, _about("Extra request headers for `endpoint`, each as `name: VARIABLE` that holds the value.")
    ] = None
    python: Annotated[Path | None, _about("The interpreter that runs `function`. Default: the active one.")] = None
    real_tools: Annotated[tuple[Text, ...], _about("Names or globs of tools that really run.", title="NAME")] = ()
    tool_code: Annotated[
        ToolCode | None, _about("For a tool whose function has another name, `tool: module:function`.")
    ] = None
    timeout: Annotated[Seconds, _about("Seconds for one reply. Default: 60.")] = 60.0
    max_steps: Annotated[
        int,
        _about(
            "The most rounds of calls before the agent must answer. Default: 20.",
            ge=1,
            le=limits.REPLY_CALLS,
        ),
    ] = 20
    retries: Annotated[int, _about("Further tries when `endpoint` is busy or down. Default: 4.", ge=0, le=20)] = 4
    concurrency: Annotated[
        Concurrency | None, _about("Replies asked for at once. Default: 8 for an endpoint, else the core count.")
    ] = None
    repeats: Annotated[
        Repeats | None, _about("First trials for each case. Default: 1; 3 against a base; 5 for `sturdy record`.")
    ] = None
    watch: Annotated[
        tuple[Path, ...],
        _about("More files, folders or globs that a recording depends on. For a command, these are all."),
    ] = ()
    mask: Annotated[tuple[Text, ...], _about("More variables whose values are secret.", title="VARIABLE")] = ()

    judge: Annotated[
        Helper | None,
        _about("Who answers `judge` criteria: an object with an `endpoint`, a `function` or a `command`."),
    ] = None
    simulator: Annotated[Helper | None, _about("Who plays a case's `user`. It is written like `judge`.")] = None
    meaning_model: Annotated[Path | None, _about("A folder with the meaning model, in place of the download.")] = None

    base: Annotated[
        Text | None, _about("A git ref; its merge base is the base. The action takes it from the event.")
    ] = None
    baseline: Annotated[
        Path | None, _about("Stored results, responses or `known_fails` to use as the base, or `artifact:NAME`.")
    ] = None
    setup: Annotated[
        Text | None,
        _about("A shell command that prepares a copy of the project: the base's, or the container's for a replay."),
    ] = None
    cache_dir: Annotated[Path | None, _about("A folder that keeps a live base's replies between runs.")] = None

    fail_on: Annotated[FailOn, _about("What blocks. Default: `regression`.")] = _GATE.fail_on
    missing_base: Annotated[
        Literal["error", "warn"], _about("What to do when the base cannot be read. Default: `error`.")
    ] = "error"
    confirm: Annotated[
        Trials, _about("The most further trials a side for a case that looks worse; 0 for none. Default: 60.")
    ] = _GATE.confirm
    false_block_rate: Annotated[Rate, _about("How often noise alone may block. Default: 0.05.", title="RATE")] = (
        _GATE.false_block_rate
    )
    reply_checks: Annotated[ReplyChecks, _about("Whether a failed reply check blocks. Default: `block`.")] = "block"
    max_increase: Annotated[
        MaxIncrease | None,
        _about("How much more `tokens`, `latency` or `steps` may cost than on the base, such as `tokens: 0.25`."),
    ] = None
    no_audit: Annotated[bool, _about("Skip the audit of the suite.")] = False
    accept: Annotated[tuple[Accept, ...], _about("Intended changes to let through. Only in `sturdy.yml`.")] = ()

    shard: Annotated[tuple[int, int] | None, _about("Run only part I of N, to merge later.", title="I/N")] = None
    report: Annotated[tuple[Path, ...], _about("Reports to write, by ending: `.html`, `.json`, `.md` or `.xml`.")] = ()
    verbose: Annotated[bool, _about("List every case, with its reply. With `case`, show every turn and check.")] = False

    @property
    def live_agent(self) -> str | None:
        """The setting that names an agent to run, if any does."""
        return next((name for name in LIVE_AGENTS if getattr(self, name)), None)

    @property
    def runs_code(self) -> bool:
        """Whether the agent is the user's own code, which has inputs and asks its model for itself."""
        return bool(self.command or self.function)

    @property
    def runs_in_node(self) -> bool:
        return bool(re.search(r"\.[cm]?[jt]s:", self.function or ""))

    def get(self, name: str) -> Any:
        return getattr(self, name.replace("-", "_"))


def helper_settings(settings: Settings, helper: Json | None) -> Settings:
    """The settings as they would be if this judge, simulator or fake were the agent."""
    shared = Settings(python=settings.python, timeout=settings.timeout, retries=settings.retries)
    return replace(shared, **{name.replace("-", "_"): value for name, value in (helper or {}).items()})
