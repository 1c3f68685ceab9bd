import desk
from crewai import Agent, Crew, Task
from crewai.tools import BaseTool, tool


def _agent(role, goal, **options):
    return Agent(role=role, goal=goal, backstory="", llm="gpt-4.1-mini", **options)


refunds = _agent("refunds", desk.PROMPT, tools=list(map(tool, desk.TOOLS)))
front = _agent("front", desk.FRONT, allow_delegation=True)


def flat(case):
    return refunds.kickoff(desk.as_text(case)).raw


def _crew(*agents, **options):
    task = Task(description="{said}", expected_output="Words.", agent=agents[0])
    return Crew(agents=list(agents), tasks=[task], **options)


team, alone = _crew(front, refunds), _crew(refunds, cache=True)


def delegating(case):
    return team.kickoff({"said": desk.as_text(case)}).raw


def in_a_crew(case):
    return alone.kickoff({"said": desk.as_text(case)}).raw


class Refund(BaseTool):
    name: str = "Issue Refund"
    description: str = "Pays."

    def _run(self, order: str, amount: float) -> str:
        desk.ran("issue_refund")


def by_class(case):
    return _agent("refunds", desk.PROMPT, tools=[tool(desk.lookup_order), Refund()]).kickoff(desk.as_text(case)).raw


def by_itself():
    refunds.kickoff(desk.YES)
