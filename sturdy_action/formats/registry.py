"""Every format. The first that knows a response reads it."""

from sturdy_action.core.registry import registered

from .format import Api, Format

_CLASSES = registered(
    __package__,
    "gemini:GeminiInteractions",
    "vercel:Vercel",  # its `output` is the user's own data, so it precedes the formats that have one
    "openai_chat:OpenAiChat",
    "openai_responses:OpenAiResponses",
    "bedrock:Bedrock",
    "gemini:Gemini",
    "ollama:Ollama",
    "anthropic:Anthropic",
    "service:Service",
    "bare:BareMessage",
    "langchain:LangChain",
    "bare:BarePart",
)

FORMATS: tuple[Format, ...] = tuple(each() for each in _CLASSES)
APIS = {each.name: each for each in FORMATS if isinstance(each, Api)}
