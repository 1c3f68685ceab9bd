"""A fake of the bank's records. Each trial has a `state` of its own."""


def cards(name, arguments, state):
    if name == "set_limit":
        state["limit"] = arguments["euros"]
    return {"limit": state.get("limit", 500)}
