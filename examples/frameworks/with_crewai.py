"""sturdy run --function with_crewai:answer"""

from crewai import Agent
from crewai.tools import tool
from shop import MODEL, PROMPT, issue_refund, lookup_order

agent = Agent(role="Refunds", goal=PROMPT, backstory="", llm=MODEL, tools=[tool(lookup_order), tool(issue_refund)])


def answer(case):
    return agent.kickoff("\n".join(f"{each['role']}: {each['content']}" for each in case["messages"])).raw
