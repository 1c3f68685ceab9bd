"""A user's agents. `python traced_app.py AGENT` holds one dialogue, and saves its trace in two forms."""

import sys
from pathlib import Path

PROMPT = "You handle refunds."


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
        for words in ("Please refund A100.", "Yes, go ahead."):
            history = with_langchain().invoke({"messages": [*history, ("user", words)]})["messages"]
    else:
        from pydantic_ai import Agent
        from pydantic_ai.models.instrumented import InstrumentationSettings

        settings = InstrumentationSettings(tracer_provider=provider, include_content="no-content" not in switches)
        Agent.instrument_all(settings)
        agent = globals()[name]()
        for words in ("Please refund A100.", "Yes, go ahead."):
            history = agent.run_sync(words, message_history=history).all_messages()


if __name__ == "__main__":
    record(*sys.argv[1:])
