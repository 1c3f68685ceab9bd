"""The eval sets of Google's Agent Development Kit, and its older test files."""

from collections.abc import Iterator

from .excerpt import Excerpt, Logged

_CASES = ("eval_cases", "evalCases")
_USER = ("user_content", "userContent")
_NO_TURNS = "has no fixed `conversation`. A simulated user cannot be imported: save a session, and import that."


def eval_cases(records: list[Logged]) -> list[Excerpt]:
    if records and all(map(_is_a_turn, records)):
        return [_case(records[0], records)]
    cases = [case for record in records for case in record.get(*_CASES).each() or [record]]
    is_a_set = any(record.get(*_CASES).value for record in records)
    if is_a_set or all(any(map(_is_a_turn, _turns(case))) for case in cases):
        return [_case(case, _turns(case)) for case in cases]
    return []


def _is_a_turn(record: Logged) -> bool:
    return record.has(*_USER, "expected_tool_use")


def _turns(case: Logged) -> list[Logged]:
    return case.get("conversation", "data").each()


def _case(case: Logged, turns: list[Logged]) -> Excerpt:
    left_out = ["the rubrics"] if any(each.get("rubrics").value for each in (case, *turns)) else []
    if case.get("final_session_state", "finalSessionState").value:
        left_out.append("`final_session_state`. To check it, add `state`, and `sets` on the stubs")
    session = case.get("session_input", "sessionInput", "initial_session")
    earlier = [event for event in session.get("events").each() if event.get("content").value]
    played = (item for turn in turns for item in (_invocation(turn) if turn.has(*_USER) else _older_turn(turn)))
    return Excerpt(
        case,
        [*earlier, *played],
        name=case.text("eval_id", "evalId", "name"),
        notes=tuple(f"Left out {each}." for each in left_out),
        problems=() if turns else (case.problem(_NO_TURNS),),
        context=session.get("state").value,
        is_expectation=True,
        given_items=len(earlier),
    )


def _invocation(turn: Logged) -> Iterator[Logged]:
    yield from turn.get(*_USER).as_message("user")
    between = turn.get("intermediate_data", "intermediateData")
    events = between.get("invocation_events", "invocationEvents").each()
    yield from (event for event in events if event.get("content").value)
    for said in between.get("intermediate_responses", "intermediateResponses").each():
        yield from (parts.holding({"role": "model", "parts": parts.value}) for parts in said.each()[1:])
    for call in between.get("tool_uses", "toolUses").each():
        yield call.holding({"role": "model", "parts": [{"functionCall": call.value}]})
    for result in between.get("tool_responses", "toolResponses").each():
        yield result.holding({"role": "user", "parts": [{"functionResponse": result.value}]})
    yield from turn.get("final_response", "finalResponse").as_message("model")


def _older_turn(turn: Logged) -> Iterator[Logged]:
    yield turn.holding({"role": "user", "content": turn.get("query").value})
    for use in turn.get("expected_tool_use").each():
        name = use.get("tool_name").value
        call = {"name": name, "arguments": use.get("tool_input").value or {}}
        yield use.holding({"role": "assistant", "tool_calls": [call]})
        if use.has("mock_tool_output"):
            yield use.holding({"role": "tool", "name": name, "content": use.value["mock_tool_output"]})
    yield from turn.get("reference").as_message("assistant")
