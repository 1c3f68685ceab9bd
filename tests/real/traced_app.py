"""A user's agents. `python traced_app.py AGENT` holds one dialogue, and saves its trace in two forms."""

import asyncio
import sys
from pathlib import Path

PROMPT = "You handle refunds."
WORDS = ("Please refund A100.", "Yes, go ahead.")


def lookup_order(order: str) -> dict:
    """Looks an order up."""
    Path("lookup_order.ran").touch()
    return {"total": 42.5}


def issue_refund(order: str, amount: float) -> str:
    """Refunds an order."""
    Path("issue_refund.ran").touch()
    return "Sent."


def with_pydantic_ai():
    return _pydantic_ai(str)


def with_structured_answer():
    from pydantic import create_model

    return _pydantic_ai(create_model("Answer", words=str))


def _pydantic_ai(answer):
    from pydantic_ai import Agent

    return Agent("openai-chat:scripted", instructions=PROMPT, tools=[lookup_order, issue_refund], output_type=answer)


def with_langchain():
    from langchain.agents import create_agent

    return create_agent("openai:scripted", [lookup_order, issue_refund], system_prompt=PROMPT)


def with_strands():
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel

    tools = [tool(lookup_order), tool(issue_refund)]
    return Agent(OpenAIModel(model_id="scripted"), system_prompt=PROMPT, tools=tools, callback_handler=None)


async def talk_to_claude():
    from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, create_sdk_mcp_server, tool

    def served(function, schema):
        async def run(arguments):
            return {"content": [{"type": "text", "text": str(function(**arguments))}]}

        return tool(function.__name__, function.__doc__, schema)(run)

    tools = [served(lookup_order, {"order": str}), served(issue_refund, {"order": str, "amount": float})]
    servers = {"desk": create_sdk_mcp_server("desk", tools=tools)}
    options = ClaudeAgentOptions(system_prompt=PROMPT, mcp_servers=servers, allowed_tools=["mcp__desk"], tools=[])
    async with ClaudeSDKClient(options) as client:
        for words in WORDS:
            await client.query(words)
            async for _ in client.receive_response():
                pass


def provider_that_saves():
    from google.protobuf.json_format import MessageToJson
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

    def as_otlp(span):
        return MessageToJson(encode_spans([span]), indent=None) + "\n"

    provider = TracerProvider()
    for exporter in (
        ConsoleSpanExporter(out=Path("otlp.jsonl").open("w", encoding="utf-8"), formatter=as_otlp),  # noqa: SIM115
        ConsoleSpanExporter(out=Path("console.json").open("w", encoding="utf-8")),  # noqa: SIM115
    ):
        provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider


def record(name, *switches):
    provider, history = provider_that_saves(), []
    if name == "with_langchain":
        from openinference.instrumentation.langchain import LangChainInstrumentor

        LangChainInstrumentor().instrument(tracer_provider=provider)
        for words in WORDS:
            history = with_langchain().invoke({"messages": [*history, ("user", words)]})["messages"]
    elif name == "with_strands":
        from opentelemetry import trace

        trace.set_tracer_provider(provider)
        agent = with_strands()
        for words in WORDS:
            agent(words)
    elif name == "with_claude":
        from openinference.instrumentation.claude_agent_sdk import ClaudeAgentSDKInstrumentor

        ClaudeAgentSDKInstrumentor().instrument(tracer_provider=provider)
        asyncio.run(talk_to_claude())
    else:
        from pydantic_ai import Agent
        from pydantic_ai.models.instrumented import InstrumentationSettings

        settings = InstrumentationSettings(tracer_provider=provider, include_content="no-content" not in switches)
        Agent.instrument_all(settings)
        agent = globals()[name]()
        for words in WORDS:
            history = agent.run_sync(words, message_history=history).all_messages()


if __name__ == "__main__":
    record(*sys.argv[1:])
