"""Tools of the OpenAI Agents SDK that are made in other ways."""

import agents
import desk
from agents import Agent, function_tool
from agents.mcp import MCPServerStdio
from agents.realtime import RealtimeAgent
from pydantic import BaseModel


def _agent(*tools, **options):
    return Agent("Refunds", instructions=desk.PROMPT, model="scripted", tools=list(tools), **options)


async def _is_large(_, arguments, __):
    return arguments.get("amount", 0) > 100


@function_tool(needs_approval=_is_large, strict_mode=False)
def issue_refund(order: str, amount: float = 500) -> str:
    desk.ran("issue_refund")


class Pay:
    def __call__(self, order: str, amount: float) -> str:
        desk.ran("issue_refund")


class Receipt(BaseModel):
    number: int


async def _invoke(_, written):
    desk.ran("issue_refund")


_look_up = function_tool(desk.lookup_order)
_schema = function_tool(desk.issue_refund).params_json_schema
approval_by_default = _agent(issue_refund)
callable_object = _agent(_look_up, function_tool(Pay(), name_override="issue_refund"))
by_hand = _agent(_look_up, agents.FunctionTool("issue_refund", "Pays.", _schema, _invoke))
typed_output = _agent(function_tool(desk.issue_refund, output_type=Receipt))
realtime = RealtimeAgent("Voice")
in_extra_body = _agent(model_settings=agents.ModelSettings(extra_body={"tools": [{"type": "web_search"}]}))
_server = MCPServerStdio(desk.MCP_SERVER, name="shop", client_session_timeout_seconds=60)
prefixed_mcp = _agent(mcp_servers=[_server], mcp_config={"include_server_in_tool_names": True})
