"""Puts the base's result in the change's names, so that a rename alone is no difference."""

from msgspec.structs import replace

from sturdy_action.checks import Calls, ExpectedCall, ForbiddenTools, Matcher
from sturdy_action.conversation import ToolCall
from sturdy_action.model import Case, CaseResult, Check, Step, Trial
from sturdy_action.tools import Toolset, read_toolset

from .renames import Fields, renames


class Renamer:
    def __init__(self) -> None:
        self._known: dict[tuple[Toolset, Toolset], tuple[Fields, Toolset]] = {}

    def paths(self) -> dict[str, str]:
        """Every rename that was met."""
        return dict(path for names, _ in self._known.values() for path in names.paths())

    def in_new_names(self, before: CaseResult, new: Case) -> CaseResult:
        old = before.case
        if (old.tools, new.tools) not in self._known:
            names = renames(old, new)
            self._known[old.tools, new.tools] = names, _tools(old.tools, new.tools, names) if names else old.tools
        names, tools = self._known[old.tools, new.tools]
        if not names:
            return before
        trials = (tuple(_trial(trial, names) for trial in each) for each in (before.trials, before.fresh))
        return CaseResult.of(replace(_case(old, names), tools=tools), *trials)


def _tools(old: Toolset, new: Toolset, names: Fields) -> Toolset:
    now = {each["name"]: each for each in new.definitions}
    renamed = {*names.names, *names.inner}
    return read_toolset([now[names.name(t["name"])] if t["name"] in renamed else t for t in old.definitions])


def _case(case: Case, names: Fields) -> Case:
    return replace(
        case,
        steps=tuple(_step(step, names) for step in case.steps),
        stubs=tuple(replace(s, tool=names.name(s.tool), when=names.inside(s.tool).applied(s.when)) for s in case.stubs),
        read_only=tuple(map(names.name, case.read_only)),
    )


def _step(step: Step, names: Fields) -> Step:
    conversation = step.conversation.with_calls(lambda call: _call(call, names))
    return replace(step, conversation=conversation, checks=tuple(_check(check, names) for check in step.checks))


def _check(check: Check, names: Fields) -> Check:
    if isinstance(check, Calls):
        return replace(check, calls=tuple(_expected(call, names) for call in check.calls))
    if isinstance(check, ForbiddenTools):
        return replace(check, forbidden_tools=tuple(map(names.name, check.forbidden_tools)))
    return check


def _expected(call: ExpectedCall, names: Fields) -> ExpectedCall:
    fields, forbidden = names.inside(call.name), call.forbidden_arguments
    return replace(
        call,
        name=names.name(call.name),
        arguments=fields.applied(call.arguments),
        arguments_match=_matchers(call.arguments_match, fields),
        forbidden_arguments=fields.applied(forbidden)
        if isinstance(forbidden, dict)
        else [*map(fields.name, forbidden)] or (),
        after=tuple(map(names.name, call.after)),
    )


def _matchers(matchers: dict[str, Matcher], fields: Fields) -> dict[str, Matcher]:
    return {fields.name(key): _matcher(each, fields.inside(key)) for key, each in matchers.items()}


def _matcher(matcher: Matcher, fields: Fields) -> Matcher:
    return replace(
        matcher,
        one_of=fields.applied(matcher.one_of),
        fields=matcher.fields and _matchers(matcher.fields, fields),
        items=matcher.items and tuple(_matcher(each, fields) for each in matcher.items),
        each=matcher.each and _matcher(matcher.each, fields),
        any_of=tuple(_matcher(each, fields) for each in matcher.any_of),
    )


def _trial(trial: Trial, names: Fields) -> Trial:
    return Trial(trial.transcript and trial.transcript.with_calls(lambda call: _call(call, names)), trial.verdict)


def _call(call: ToolCall, names: Fields) -> ToolCall:
    if not call.name:
        return call
    return replace(call, name=names.name(call.name), arguments=names.inside(call.name).applied(call.arguments))
