def answer(question):
    is_asked = question["messages"][-1]["content"].endswith("?")
    return {"say": question["knows"]["order"]} if is_asked else {"done": True}
