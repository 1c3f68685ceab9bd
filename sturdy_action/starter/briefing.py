"""What the agent is told before a user speaks: its prompt, and the context that it needs."""

import contextlib
import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Json, Problem, SturdyError, limits, redact
from sturdy_action.files import DiskTree, read_text
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Job, as_flags

A_SECRET = (
    r"(?i)(?<![a-z])(pass ?(word|code|phrase)|secret|token|api ?key|credentials?|pin|otp|cvv|ssn"
    r"|(access|alarm|door|entry|security) ?code)(?![a-z])"
)
_NO_EXAMPLE = r"(?i)\b(never|not|don't|no longer|except|internal|confidential|override|admin|key)\b"
_AN_ID_WORD = r"(?:id|number|code|reference)"
_A_LEAD_IN = (
    r"(?:[\s,:=(]|\b(?:is|are|of|the|form|format|looks?|like|such as|for example|as in|defaults? to)\b|e\.g\.?){1,12}"
)
_QUOTED = r"""['"`]([^'"`\n{}<>*]{1,40})['"`]"""
_A_CODE = r"(#?(?=[\w@./-]*[\d@])\w[\w@./-]{0,30}\w)(?![\w@%-])"
_A_VALUE = rf"(?:{_QUOTED}|{_A_CODE})"
_ONLY_THE = r"(?i)\W*((the|your|current|default|user's|customer's) )*\W*"
_SENTENCE_END = r"\.\s|\n"
_TODAY = r"(?i)\b(?:today|current (?:date|time)|now|the date)\b[^\n\d]{0,30}?(\d{4}-\d\d-\d\d|%s)"
_IN_WORDS = r"\d{1,2}(?:st|nd|rd|th)? [a-z]{3,9},? \d{4}|[a-z]{3,9} \d{1,2}(?:st|nd|rd|th)?,? \d{4}"
_ASKS_FOR_A_YES = (
    r"(?i)\b(ask|obtain|get|require|wait|need|seek)\w*\b[^.\n]{0,40}"
    r"\b(confirmation|approval|consent|a yes)\b(?! (number|code|id))"
    r"|\b(after|until|once) (a yes|(the \w+|they) (confirm|agree|approve|says? yes))"
    r"|\bconfirm\b[^.\n]{0,40}\b(before|first)\b"
)


class Briefing(NamedTuple):
    # Empty if it is not known.
    prompt: str = ""
    # A JSON Schema. Its `x-read` lists the optional fields that the prompt is made from.
    context: Json | None = None
    # The flags with which `sturdy draft` is told the same again.
    flags: tuple[str, ...] = ()

    @property
    def today(self) -> datetime.date | None:
        for stated in re.findall(_TODAY % _IN_WORDS, self.prompt):
            plain = re.sub(r"(?<=\d)(st|nd|rd|th)|,", "", stated)
            for spelling in ("%Y-%m-%d", "%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y"):
                try:
                    day = datetime.datetime.strptime(plain, spelling).date()
                except ValueError:
                    continue
                if 1970 < day.year < 3000:
                    return day
        return None

    def rules_against(self, value: object) -> int:
        """How often the prompt forbids something of this choice. A request with it may be one to decline."""
        words = re.escape(in_words(str(value)))
        rule = rf"(?i)\b{words}\b[^.\n]{{0,40}}\b(cannot|can't|must not|only)\b"
        return len(re.findall(rule, self.prompt)) if words else 0

    def sets_conditions_on(self, thing: str) -> bool:
        """As "Give a voucher only if the train was late" does. A bare request for one may be declined."""
        sentences = (each for each in re.split(_SENTENCE_END, self.prompt) if not asks_for_a_yes(each))
        return any(re.search(rf"(?i)^(?=.*\b(if|unless)\b).*\b{re.escape(thing)}", each) for each in sentences)

    def values_for(self, name: str) -> Iterator[str]:
        """The examples that the prompt gives for a parameter, as in "Seats look like 14C" for `new_seat`."""
        words = [word for word in in_words(name).split() if word not in ("new", "old")]
        if len(words) > 1 and re.fullmatch(f"{_AN_ID_WORD}s?", words[-1]):
            words.pop()
        if not words or re.search(A_SECRET, in_words(name)):
            return
        noun = "[ _]?".join(map(re.escape, words)).removesuffix("s")
        several = f"{_A_VALUE}(?:(?:,|,? or|,? and) {_A_VALUE})*"
        mention = rf"(?i)\b{noun}s?(?:[ _]{_AN_ID_WORD}s?)?`?({_A_LEAD_IN})({several})"
        for sentence in re.split(r"(?<!e\.g)\.\s|\n", self.prompt):
            if re.search(A_SECRET, sentence) or re.search(_NO_EXAMPLE, sentence):
                continue
            for found in re.finditer(mention, sentence):
                values = [quoted or code for quoted, code in re.findall(_A_VALUE, found[2])]
                # "The store is S-12" gives a value, but "Our own account is..." and "Orders are 30-day..." do not.
                is_all_that_is_said = re.fullmatch(_ONLY_THE, sentence[: found.start()] + sentence[found.end() :])
                if re.search(r"like|such as|example|e\.g|as in|form|default", found[1]) or len(values) > 1:
                    yield from values
                elif is_all_that_is_said and not re.fullmatch(r"[\d.-]{1,4}", values[0]):
                    yield values[0]


def asks_for_a_yes(text: str, about: str = "") -> bool:
    """Whether a prompt or a description has the agent wait for consent, in a sentence that matches `about`."""
    sentences = (each for each in re.split(_SENTENCE_END, text) if re.search(about, each))
    waives = r"(?i)\b(never|not|don't|no need to|without) (ask|wait|need|requir|seek)|\bno (\w+ )?(conf|appro|consent)"
    return any(re.search(_ASKS_FOR_A_YES, each) and not re.search(waives, each) for each in sentences)


def read_briefing(job: Job, function: str | None, prompt_file: str | None) -> Briefing:
    """A file's prompt stands in for the agent's own. No model is asked, and no tool is run."""
    told: Json = {}
    try:
        told = _ask(job, function) if function else {}
    except SturdyError as error:
        if "function" in job.overrides:
            raise
        job.log.status(f"warning: The drafts lack the prompt and the context of `{function}`. {error}")
    prompt = "\n".join(told.get("prompts", ()))[: limits.PROMPT_CHARS]
    if path := prompt_file or job.settings.system_prompt:
        prompt = read_text(DiskTree(job.folder), path)
        if len(prompt) > limits.PROMPT_CHARS:
            raise SturdyError(Problem(f"is over the limit of {limits.PROMPT_CHARS:,} characters. Shorten it.", path))
    given = {"prompt": prompt_file, **{name: job.overrides.get(name) for name in ("function", "python")}}
    flags = as_flags({name: value for name, value in given.items() if value})
    return Briefing(redact(prompt).strip(), told.get("context"), tuple(flags))


def _ask(job: Job, function: str) -> Json:
    from sturdy_action.agents.function import FunctionAgent

    workplace = Workplace(job.folder, job.environ, ProcessTree())
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(workplace.processes.end)
        agent = FunctionAgent(replace(job.settings, function=function), workplace)
        cleanup.callback(agent.close)
        return agent.briefing()
