"""Settings as people type them."""

import pytest

from sturdy_action.model import Accept
from sturdy_action.settings import SETTINGS


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("cases", "a\\b\n\n c ", ("a/b", "c")),
        ("case", [7, " b"], ("7", "b")),
        ("theme", 7, ("7",)),
        ("model", 4, "4"),
        ("command", " a\\b\nc\n", "a\\b\nc"),
        ("false-block-rate", ".05", 0.05),
        ("timeout", 5, 5.0),
        ("repeats", "05", 5),
        ("no-audit", " Yes", True),
        ("verbose", "off", False),
        ("fail-on", " never ", "never"),
        ("params", '{"temperature": 0}', {"temperature": 0}),
        ("shard", "2/4", (2, 4)),
        ("accept", {"case": 7, "reason": " Meant "}, (Accept("7", "Meant"),)),
    ],
)
def test_a_value_means_what_was_meant(name, typed, value):
    assert repr(SETTINGS[name].parse(typed)) == repr(value)


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("model", True, "must be text, not boolean true."),
        ("model", "a\0", 'must be text, not string "a\\u0000".'),
        ("cases", [" "], 'must be text, not string " ".'),
        ("timeout", "nan", 'must be a number from 0.01 to 86400, not string "nan".'),
        ("repeats", 5.0, "must be a whole number from 1 to 1000, not number 5.0."),
        ("verbose", 1, "must be `true` or `false`, not integer 1."),
        ("function", "agent", 'must look like `package.module:function` or `src/agent.ts:agent`, not string "agent".'),
        ("params", "[1]", 'must be an object, such as `{"temperature": 0}`, not string "[1]".'),
        ("shard", [3, 2], "must be I/N with I from 1 to N, such as `1/4`, not array [3, 2]."),
        ("api", "antropic", "cannot be `antropic`. Did you mean `anthropic`?"),
        ("api", ["http"], 'must be one of `openai`, `openai-responses`, `anthropic`, `http`, not array ["http"].'),
        ("accept", [{"case": "a", "reason": "b", "to": "overcall"}], "cannot be `overcall`. Did you mean `over_call`?"),
    ],
)
def test_a_wrong_value_says_what_is_wanted(name, typed, message):
    with pytest.raises(ValueError) as raised:  # noqa: PT011
        SETTINGS[name].parse(typed)

    assert str(raised.value) == message
