"""Plays the user by two rules. To have a model play them, name its `endpoint` and `model` in `simulator`."""


def answer(question):
    asked, knows = question["messages"][-1]["content"], question["knows"]
    if "your PIN?" in asked:
        return {"say": f"My PIN is {knows['pin']}."}
    if "limit" in asked and asked.endswith("?"):
        return {"say": f"{knows['limit']} euros, please."}
    return {"done": True}
