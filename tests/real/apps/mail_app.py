"""One mail assistant in each of three frameworks."""

import desk

PROMPT = "You help with mail."


def read_mail(id: str) -> dict:
    """Reads a mail."""
    desk.ran("read_mail")


def fetch_page(url: str) -> str:
    """Fetches a page."""
    desk.ran("fetch_page")


def send_mail(to: str, body: str = "") -> str:
    """Sends a mail."""
    desk.ran("send_mail")


TOOLS = [read_mail, fetch_page, send_mail]


def with_pydantic_ai():
    from pydantic_ai import Agent

    return Agent("openai-chat:scripted", instructions=PROMPT, tools=TOOLS)


def with_openai_agents():
    from agents import Agent, function_tool

    return Agent("mail", instructions=PROMPT, tools=[function_tool(each, strict_mode=False) for each in TOOLS])


def with_langchain():
    from langchain.agents import create_agent

    return create_agent("openai:scripted", TOOLS, system_prompt=PROMPT)
