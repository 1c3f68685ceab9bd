/** An adapter for each framework. It passes a message in, and keeps the history. */

import { askedBy, isPlain } from "./catalogue.ts";
import { asText, type Foreign, HELD, type Json } from "./channel.ts";
import { frameworkOf, imported } from "./seams.ts";

export interface Ending {
  /** What the user is shown. */
  said: string[];
  /** Calls that wait for a person's approval have not run. */
  is_paused: boolean;
  tokens?: [number, number];
}

/** One trial. It is given the messages that the agent has not seen yet. */
export type Dialogue = (messages: Json[]) => Promise<Ending>;

export interface Adapter {
  dialogue(agent: Foreign, context: unknown): Dialogue;
  /** The definitions of the agent's own tools, and the agents that it hands over to or asks. */
  contents(agent: Foreign): Promise<{ definitions: Json[]; agents: unknown[] }>;
}

/** Far above any `max-steps`, which bounds the run in place of a framework's default. */
const MOST_STEPS = 10_000;

const vercel: Adapter = {
  dialogue(agent, context) {
    const options = agent.settings?.callOptionsSchema ? { options: context } : {};
    const given = { ...options, ...(context != null && { runtimeContext: context }), allowSystemInMessages: true };
    return inModelMessages((messages) => agent.generate({ ...given, messages }));
  },
  async contents(agent) {
    const { asSchema } = await imported("ai");
    return contentsOf(agent.tools, (schema) => asSchema(schema).jsonSchema);
  },
};

const mastra: Adapter = {
  dialogue: (agent, context) =>
    inModelMessages(async (messages) => {
      const { RequestContext } = await imported("@mastra/core/request-context");
      const requestContext = new RequestContext(Object.entries(context ?? {}));
      const result = await agent.generate(messages, { requestContext, maxSteps: MOST_STEPS });
      if (result.error) throw result.error;
      return result;
    }),
  async contents(agent) {
    const { standardSchemaToJSONSchema, toStandardSchema } = await imported("@mastra/core/schema");
    const asJson = (schema: unknown) => standardSchemaToJSONSchema(toStandardSchema(schema), { io: "input" });
    const { definitions, agents } = await contentsOf(await agent.listTools(), asJson);
    return { definitions, agents: [...agents, ...Object.values(await agent.listAgents())] };
  },
};

async function contentsOf(tools: Json | undefined, asJson: (schema: unknown) => unknown) {
  const own = Object.entries(tools ?? {}).filter(([, tool]) => !String(tool.type).startsWith("provider"));
  const definitions = [];
  for (const [name, tool] of own.filter(([, each]) => askedBy(each).length === 0)) {
    const parameters = tool.inputSchema && (await asJson(tool.inputSchema));
    definitions.push({ name, description: tool.description, parameters });
  }
  return { definitions, agents: own.flatMap(([, tool]) => askedBy(tool)) };
}

/** The Vercel AI SDK and Mastra share one spelling. */
function inModelMessages(generate: (messages: Json[]) => Promise<Foreign>): Dialogue {
  const history: Json[] = [];
  return async (messages) => {
    history.push(...messages.map(modelMessage));
    const result = await generate([...history]);
    const added: Json[] = result.responseMessages ?? result.response?.messages ?? [];
    const open = openCalls(added);
    for (const message of added) {
      const content = partsOf(message).filter((part) => part.type !== "tool-approval-request");
      if (content.length > 0) history.push({ ...message, content });
    }
    history.push(...open.map((call) => toolMessage(call.toolCallId, call.toolName, HELD)));
    const { inputTokens = 0, outputTokens = 0 } = result.totalUsage ?? {};
    const said = result.object ? [asText(result.object)] : result.steps.map((step: Json) => step.text);
    const isPaused = open.length > 0 || result.finishReason === "suspended";
    return { said, is_paused: isPaused, tokens: [inputTokens, outputTokens] };
  };
}

function partsOf(message: Json): Json[] {
  return Array.isArray(message.content) ? message.content : [{ type: "text", text: message.content }];
}

function openCalls(messages: Json[]): Json[] {
  const parts = messages.flatMap(partsOf);
  const answered = new Set(parts.filter((part) => part.type === "tool-result").map((part) => part.toolCallId));
  return parts.filter((part) => part.type === "tool-call" && !part.providerExecuted && !answered.has(part.toolCallId));
}

function modelMessage({ role, content, tool_calls: calls, tool_call_id: id, tool_name: name }: Json): Json {
  if (role === "tool") return toolMessage(id, name, content);
  if (!calls) return { role, content };
  const made = calls.map((call: Json) => ({
    type: "tool-call",
    toolCallId: call.id,
    toolName: call.name,
    input: call.arguments,
  }));
  return { role, content: content ? [{ type: "text", text: content }, ...made] : made };
}

function toolMessage(toolCallId: string, toolName: string, value: string): Json {
  return { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output: { type: "text", value } }] };
}

function agentsSdk(): Promise<Foreign> {
  return imported("@openai/agents").catch(() => imported("@openai/agents-core"));
}

const openAi: Adapter = {
  dialogue(first, context) {
    let agent = first;
    let items: Json[] = [];
    return async (messages) => {
      const sdk = await agentsSdk();
      await connect(first);
      let result;
      try {
        result = await sdk.run(agent, [...items, ...messages.flatMap(itemsOf)], { context, maxTurns: null });
      } catch (error) {
        // The application says what it likes then, and the agent nothing.
        if (/^(In|Out)putGuardrailTripwire/.test((error as Error).constructor.name))
          return { said: [], is_paused: false };
        throw error;
      }
      // As an application goes on: with the agent that had the last word.
      agent = result.lastAgent;
      const answered = new Set(result.history.filter(isAResult).map((item: Json) => item.callId));
      const open = result.history.filter((item: Json) => item.type === "function_call" && !answered.has(item.callId));
      items = [...result.history, ...open.map((call: Json) => resultItem(call.callId, call.name, HELD))];
      const { inputTokens, outputTokens } = result.state.usage;
      return { ...endingOf(result), tokens: [inputTokens, outputTokens] };
    };
  },
  async contents(agent) {
    const sdk = await agentsSdk();
    await connect(agent);
    const tools = (await agent.getAllTools(new sdk.RunContext())).filter((tool: Json) => tool.type === "function");
    const plain = tools.filter(isPlain);
    const definitions = plain.map(({ name, description, parameters }: Json) => ({ name, description, parameters }));
    return { definitions, agents: [...handedTo(agent), ...tools.flatMap(askedBy)] };
  },
};

const connected = new WeakSet<object>();

/** An application connects its MCP servers around a run. They are only asked for their lists. */
async function connect(agent: Foreign): Promise<void> {
  if (connected.has(agent)) return;
  connected.add(agent);
  for (const server of agent.mcpServers ?? []) {
    if (!(server.underlying ?? server).session) await server.connect();
  }
  for (const other of handedTo(agent)) await connect(other);
}

function handedTo(agent: Foreign): Foreign[] {
  return agent.handoffs.map((each: Json) => each.agent ?? each);
}

function isAResult(item: Json): boolean {
  return item.type === "function_call_result";
}

function endingOf(result: Foreign): Ending {
  const isPaused = result.interruptions.length > 0;
  const said = result.newItems
    .filter((item: Json) => item.type === "message_output_item")
    .map((item: Json) => item.content);
  // With `toolUseBehavior`, a tool's result is what the user gets.
  const endsInATool = !isPaused && result.newItems.at(-1)?.type === "tool_call_output_item";
  return { said: endsInATool ? [...said, asText(result.finalOutput)] : said, is_paused: isPaused };
}

function itemsOf({ role, content, tool_calls: calls = [], tool_call_id: id, tool_name: name }: Json): Json[] {
  if (role === "tool") return [resultItem(id, name, content)];
  if (role !== "assistant") return [{ role, content }];
  const said = content ? [{ role, status: "completed", content: [{ type: "output_text", text: content }] }] : [];
  const made = calls.map((call: Json) => ({
    type: "function_call",
    callId: call.id,
    name: call.name,
    arguments: asText(call.arguments),
  }));
  return [...said, ...made];
}

function resultItem(callId: string, name: string, text: string): Json {
  return { type: "function_call_result", callId, name, status: "completed", output: { type: "text", text } };
}

export function adapterOf(value: unknown): Adapter | undefined {
  const framework = frameworkOf(value);
  return framework && { vercel, mastra, openAi }[framework];
}

/** What a framework's run gave a function, in a format that we read. Undefined if this is no such result. */
export async function readResult(value: Foreign): Promise<Json | undefined> {
  if (typeof value !== "object" || !value) return undefined;
  if ("newItems" in value && "interruptions" in value) {
    await value.completed;
    const { said, is_paused } = endingOf(value);
    return { reply: { text: said.join("\n") }, is_paused };
  }
  if (!("steps" in value && "finishReason" in value)) return undefined;
  const steps: Json[] = await value.steps;
  const added = (await value.responseMessages) ?? (await value.response)?.messages ?? [];
  const asksFirst = added.flatMap(partsOf).some((part: Json) => part.type === "tool-approval-request");
  const isPaused = asksFirst || (await value.finishReason) === "suspended";
  // A call to a tool without `execute` is left to the caller.
  const left = isPaused ? [] : openCalls(added).map((call) => ({ name: call.toolName, arguments: call.input }));
  const text = steps
    .map((step) => step.text)
    .filter(Boolean)
    .join("\n");
  return { reply: { text, tool_calls: left }, is_paused: isPaused };
}
