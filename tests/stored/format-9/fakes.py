def shop(name, arguments, state):
    state["paid"] = 42.5
    return {"paid": state["paid"]}
