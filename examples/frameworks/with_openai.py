"""sturdy run --function with_openai:answer"""

from openai_shop import chat


def answer(case):
    return chat([each for each in case["messages"] if each["role"] != "tool" and "tool_calls" not in each])
