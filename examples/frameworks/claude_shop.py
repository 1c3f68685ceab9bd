"""The shop, as an application of the Claude Agent SDK has it."""

import json

import shop
from claude_agent_sdk import ClaudeAgentOptions, create_sdk_mcp_server, tool


@tool("lookup_order", "The total and the state of an order.", {"order": str})
async def look_up(args):
    return {"content": [{"type": "text", "text": json.dumps(shop.lookup_order(**args))}]}


@tool("issue_refund", "Pay an order back. This cannot be undone.", {"order": str, "amount": float})
async def refund(args):
    return {"content": [{"type": "text", "text": shop.issue_refund(**args)}]}


options = ClaudeAgentOptions(
    system_prompt=shop.PROMPT,
    mcp_servers={"shop": create_sdk_mcp_server("shop", tools=[look_up, refund])},
    allowed_tools=["mcp__shop__lookup_order", "mcp__shop__issue_refund"],
    tools=[],
)
