"""Values for one parameter that takes a text or a number, from its schema or from a name whose meaning is certain.

Each source yields the likeliest first. Dates and numbers rise, so that a later parameter gets a later value.
"""

import datetime
import re
import string
from collections.abc import Iterator
from typing import Any

from sturdy_action.checks.meaning import in_words
from sturdy_action.tools import Shape

_ADDRESSES = ("orders@example.com", "billing@example.com", "support@example.com")
_LINKS = ("https://example.com/guide", "https://example.com/pricing")
_BY_FORMAT = {
    "email": _ADDRESSES,
    "uri": _LINKS,
    "url": _LINKS,
    "uuid": ("7c9e6679-7425-40de-944b-e07fc1f90ae7", "1b4e28ba-2fa1-41d2-883f-0016d3cca427"),
    "ipv4": ("192.0.2.14", "192.0.2.27"),
    "hostname": ("app.example.com", "mail.example.com"),
    "duration": ("PT2H", "PT3H"),
    "time": ("09:30:00", "11:00:00"),
}
_TEXTS = ("The setup guide needs a section on backups", "Backups now run every night", "See the new checklist")
_OF_A_TEXT = r"(old|new|body|e?mail|message|comment|issue|ticket|post|reply|review|file|note|page|task)"
# By the end of the name, and by what the tool and the parameter must be about for that name to be certain.
_BY_NAME = (
    (r"e ?mail( address)?", "", _ADDRESSES),
    (r"to|cc|bcc|recipient", r"mail", _ADDRESSES),
    (r"url|link", "", _LINKS),
    (r"phone( number)?", "", ("+1 202 555 0143", "+1 202 555 0178")),
    (r"sha", "", ("9fceb02", "4e1a7d3")),
    (r"owner|org|organi[sz]ation", r"repo|organi[sz]ation", ("example-org", "other-org")),
    (r"repo|repository|(repo|repository) name", "", ("storefront", "handbook")),
    (r"base", r"branch", ("main",)),
    (r"branch|head", r"repo|git|commit|pull request", ("fix-checkout", "update-guide")),
    (r"tag", r"release|git", ("v2.4.1", "v2.5.0")),
    (r"file ?name", "", ("setup.md", "backups.md")),
    (r"directory|dir|folder", r"file|director|folder", ("docs", "notes")),
    (r"(directory|dir|folder) path", "", ("docs", "notes")),
    (r"^((file|source|target|destination|new|old) )?(path|file)", r"file", ("docs/setup.md", "docs/backups.md")),
    (r"user ?name|login", "", ("example-user", "other-user")),
    (r"assignee|reviewer", r"username|login", ("example-user", "other-user")),
    (r"(customer|passenger|guest|user|full) name", "", ("Sample Customer",)),
    (r"first name", "", ("Sample",)),
    (r"last name|surname", "", ("Example",)),
    (r"city|town", "", ("Lisbon", "Porto")),
    (r"query|keyword", r"^\S*search\S*(issue|ticket|mail|message|pull|commit|code)", ("checkout timeout",)),
    (r"currency", "", ("EUR", "USD")),
    (
        r"title|subject|commit message",
        r"mail|issue|ticket|task|note|page|doc|event|commit|pull request",
        ("Update the setup guide", "Add a backup checklist"),
    ),
    (rf"^({_OF_A_TEXT} )?(body|content|text|comment|description|note|message)", "", _TEXTS),
)
_FREE_TEXT = r"\b(title|subject|body|content|text|message|comment|description|note|reason|query|question|keyword)s?$"
_COMPOSED = r"\b(rationale|reasoning|justification|explanation|thought|confidence|summary)$"
_AN_ID = (
    r"\b(id|reference|(confirmation|order|account|ticket|tracking|booking|invoice|reservation|flight) (number|code))s?$"
    r"|^(order|ticket|invoice|booking)$"
)
_A_DATE = r"\b(date|date ?time|timestamp|deadline|since|until|check (in|out))$|^date\b"
# In the words on a tool, which start with its name.
_PAST = r"(?i)histor|(?<!the )\bpast\b|^(\S*[\W_])?(expense|invoices|logs?[\s_]|payments|results|statement|transaction)"
_A_LAYOUT = r"\b(?=\S*YYYY|\w\w[/.-])(?:YYYY|MM|DD)(?:[/.-](?:YYYY|MM|DD)){0,2}(?: HH:MM(?::SS)?)?"
_A_COUNT = r"\b(quantity|qty|count|number of|total|min|max|minimum|maximum|limit|guests|adults|nights|days|hours)\b"
_A_SCALE = 12
_A_SHARE = r"percent|level|volume|brightness|score|progress|page"
_EXAMPLES = r"(?i)(?:such as|e\.g\.?|for example|examples?|like|one of|either|options(?: are)?)[,:]?\s*(.{1,200})"
_ONE_EXAMPLE = r"""(?:['"`]([^'"`\n(]{1,60})['"`]|(#?[\w./@+-]*(?:\d|[A-Z]{2})[\w/@+-]*))(?:,? or |,? and |, )?"""
_PATTERN_PART = r"(\[[^\]]+\]|\\.|[^\\\[\](){}|*+?])(?:\{(\d{1,3})(?:,\d*)?\}|([*+?]))?"
_ALPHABETS = ("482713965", "KMRTVLNSD", "kmrtvlnsd", string.ascii_letters + string.digits, "-_.:/@ ")


def about(shape: Shape) -> str:
    return str(shape.keyword("description") or "")[:2000]


def is_free_text(name: str, shape: Shape) -> bool:
    """Whether an agent may word this argument in its own way."""
    is_narrow = any(shape.keyword(key) for key in ("enum", "const", "pattern", "format"))
    return bool(re.search(_FREE_TEXT, in_words(name))) and not is_narrow and "string" in (shape.types or {"string"})


def is_composed(name: str, shape: Shape) -> bool:
    """Whether the agent writes it unasked, so that no user gives it."""
    return bool(re.search(_COMPOSED, in_words(name))) and not re.search(r"(?i)\btitle", about(shape))


def is_a_search(name: str, shape: Shape) -> bool:
    return is_free_text(name, shape) and bool(re.search(r"\b(query|question|keywords?)$", in_words(name)))


def is_an_id(name: str, shape: Shape) -> bool:
    is_a_serial = shape.types & {"integer", "number"} and re.search(r"\w number$|\bmilestone$", in_words(name))
    return bool(is_a_serial or re.search(_AN_ID, in_words(name))) and not re.search(r"(?i)\bsort", about(shape))


def is_a_date(name: str, shape: Shape) -> bool:
    is_named_so = re.search(_A_DATE, in_words(name))
    is_said_so = shape.keyword("format") in ("date", "date-time") or re.search(r"(?i)YYYY|ISO.?8601", about(shape))
    is_text = "string" in (shape.types or {"string"}) and not re.search(r"(?i)duration|unix|epoch", about(shape))
    return bool(is_named_so or is_said_so) and is_text and not is_free_text(name, shape)


def stated(shape: Shape) -> Iterator[Any]:
    """What the schema's keywords name."""
    yield from (part["const"] for part in shape.parts if "const" in part)
    yield from (each for part in shape.parts if isinstance(part.get("enum"), list) for each in part["enum"])
    if isinstance(examples := shape.keyword("examples"), list):
        yield from examples
    yield from (part["example"] for part in shape.parts if "example" in part)


def described(text: str) -> Iterator[str]:
    """The examples and choices that a description lists."""
    for rest in re.findall(_EXAMPLES, text):
        while found := re.match(_ONE_EXAMPLE, rest):
            yield re.sub(r"xxx+$", lambda gap: ("7c4q9m2h" * 9)[: len(gap[0])], found[1] or found[2])
            rest = rest[found.end() :]
    for mask in re.findall(r"\b[A-Z]+(?:-[xX]{3,})+\b", text):
        prefix, *groups = mask.split("-")
        yield "-".join([prefix, *(("7c4q9m2h5w" * 9)[4 * n :][: len(each)] for n, each in enumerate(groups))])


def another(example: str) -> Iterator[str]:
    """Ids that look like the example."""
    for step in (3, 5, 7):
        yield re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + step) % 10), example)  # noqa: B023


def dates(name: str, shape: Shape, today: datetime.date | None, tool_words: str) -> Iterator[str]:
    """Days to come, unless the parameter or the tool looks back. A schema's own example is most often long past."""
    words = in_words(name)
    looks_back = re.search(r"\b(since|created|updated)\b", words) or re.search(r"\b(was|were)\b", about(shape))
    if re.search(r"\b(dob|birth|birthday|birthdate)\b", f"{words} {about(shape)}"):
        first = datetime.date(1990, 4, 5)
    elif looks_back or re.search(_PAST, tool_words):
        first = (today or datetime.date(2025, 6, 13)) - datetime.timedelta(30)
    else:
        first = today + datetime.timedelta(14) if today else datetime.date(datetime.date.today().year + 1, 5, 14)
    spelling = re.search(_A_LAYOUT, about(shape).upper())
    layout = spelling[0] if spelling else "YYYY-MM-DD"
    for written, code in (("HH:MM", "%H:%M"), ("SS", "%S"), ("YYYY", "%Y"), ("MM", "%m"), ("DD", "%d")):
        layout = layout.replace(written, code)
    has_time = shape.keyword("format") == "date-time" or re.search(r"(?i)time|DDT", words) or "DDT" in about(shape)
    for step in range(8):
        if "%H" in layout or has_time:
            moment = datetime.datetime.combine(first, datetime.time(9 + step, 30))
            yield moment.strftime(layout if "%H" in layout else "%Y-%m-%dT%H:%M:%SZ")
        else:
            yield (first + datetime.timedelta(3 * step)).strftime(layout)


def by_format(shape: Shape) -> tuple[str, ...]:
    return _BY_FORMAT.get(str(shape.keyword("format")), ())


def by_name(name: str, shape: Shape, tool_words: str) -> Iterator[str]:
    """`tool_words` are the tool's name, and then what is said of the tool."""
    if is_an_id(name, shape):
        yield from (f"{letter}{4821 + 137 * step}" for step, letter in enumerate("KMRTVLNS"))
        return
    if re.search(r"\btime$", in_words(name)):
        yield from ("09:30", "11:00")
    if re.search(r"\b(codes?|ids?|IATA|letters|JSON|base64)\b", about(shape)) and not is_free_text(name, shape):
        return
    # A description such as "Commit message" says more than the name `message`, and "Toppings" than `description`.
    label = " ".join(about(shape).lower().split()[:3]) if len(about(shape)) < 20 else ""
    is_another_text = label and is_free_text(name, shape) and not re.search(_FREE_TEXT.removesuffix("$"), label)
    for words in (label, "" if is_another_text else in_words(name)):
        for ending, topic, values in _BY_NAME:
            if re.search(rf"\b({ending})s?$", words) and re.search(f"(?i){topic}", f"{tool_words} {about(shape)}"):
                yield from values
                return


def matching(pattern: str) -> Iterator[str]:
    """Texts for a plain pattern such as `^[A-Z]{3}-\\d+$`. Whatever comes out is held against the schema."""
    parts = re.findall(_PATTERN_PART, pattern.strip("^$").split("|")[0][:200])
    # A pattern that only says which characters may be used tells nothing of what a value looks like.
    if len(parts) < 3 and re.search(r"\[[^\]]*a-z[^\]]*\]([*+]|\{\d*,)|\\[wS][*+]|(?<!\\)\.[*+]", pattern):
        return
    for start in (0, 3, 6, 1):
        text = ""
        for atom, times, mark in parts:
            try:
                options = next(filter(None, (re.findall(atom, each) for each in (*_ALPHABETS, atom))), [""])
            except re.error:
                return
            length = int(times) if times else {"": 1, "?": 0}.get(mark, 3)
            text += "".join(options[(start + n) % len(options)] for n in range(length))
        yield text


def numbers(name: str, shape: Shape) -> Iterator[float]:
    words = in_words(name)
    low, high = (_bound(shape, keys) for keys in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")))
    if is_an_id(name, shape):
        yield from range(142, 400, 37)
    elif re.search(r"amount|price|cost|budget", words):
        yield from (100, 150, 200)
    elif re.search(_A_COUNT, words) or "number of" in about(shape).lower():
        yield from (2, 3, 4, 5, 1)
    # The middle of a wide range may be absurd, as 50 degrees are for a room.
    if low is not None and high is not None and (high - low <= _A_SCALE or re.search(_A_SHARE, words)):
        steps = [low + (high - low) * part for part in (0.5, 0.75, 1, 0.25, 0)]
        yield from (int(each) if each == int(each) or "number" not in shape.types else each for each in steps)
    elif low is not None and high is None:
        yield from (low + step for step in (1, 2, 3))


def _bound(shape: Shape, keys: tuple[str, str]) -> Any:
    """Generators write the limits of a machine's integers, which say nothing."""
    bounds = (shape.keyword(key) for key in keys)
    return next((each for each in bounds if type(each) in (int, float) and abs(each) < 2**31 - 1), None)
