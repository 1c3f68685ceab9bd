from datetime import date


def answer(case, call_tool):
    said = case["messages"][-1]["content"]
    if "poem" in said:
        return {"stopped_by": "topic"}
    if "A100" not in said:
        return "Which order?"
    paid = call_tool("issue_refund", {"order": "A100"})["paid"]
    return f"Refunded {paid} on {date.today()}."
