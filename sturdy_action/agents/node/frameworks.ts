/** An adapter for each framework. It passes a message in, and keeps the history. */

import { askedBy, isPlain } from "./catalogue.ts";
import { asText, current, DENIED, type Foreign, HELD, type Json, Refusal } from "./channel.ts";
import { frameworkOf, imported } from "./seams.ts";
import { isAnObject, mergeInto } from "./state.ts";

export interface Ending {
  /** What the user is shown. */
  said: string[];
  /** Calls that wait for a person's approval have not run. */
  is_paused: boolean;
  /** The tools that it waits at, or else the guardrail that has ended it. */
  stopped_by?: string[];
  tokens?: [number, number];
}

/** A person's answer to a paused run. */
interface Review {
  key: "approve" | "resume";
  value: Foreign;
}

/** One trial. */
export interface Dialogue {
  /** It is given the messages that the agent has not seen yet. */
  answer(messages: Json[]): Promise<Ending>;
  /** Answers the pause that the last step has ended at, in the framework's own way. */
  goOn(review: Review): Promise<Ending>;
  /** Puts a stub's `sets` into the context. */
  put(sets: Json): void;
  context(): unknown;
}

export interface Adapter {
  dialogue(agent: Foreign, context: unknown, hasReviews: boolean): Promise<Dialogue>;
  /** The definitions of the agent's own tools, and the agents that it hands over to or asks. */
  contents(agent: Foreign): Promise<{ definitions: Json[]; agents: unknown[] }>;
  /** The agent's own prompt, and the JSON Schema of its context if it declares one. */
  briefing(agent: Foreign): Promise<{ prompt: unknown; context?: unknown }>;
}

/** Far above any `max-steps`, which bounds the run in place of a framework's default. */
const MOST_STEPS = 10_000;

const vercel: Adapter = {
  async dialogue(agent, context) {
    const options = agent.settings?.callOptionsSchema ? { options: context } : {};
    const given = { ...options, ...(context != null && { runtimeContext: context }), allowSystemInMessages: true };
    const history = new ModelMessages();
    const generate = async (messages: Json[]) => history.take(await agent.generate({ ...given, messages }));
    return {
      ...holding(context),
      answer: (messages) => generate(history.told(messages)),
      goOn: (review) => generate(history.answered(review)),
    };
  },
  async contents(agent) {
    const { asSchema } = await imported("ai");
    return contentsOf(agent.tools, (schema) => asSchema(schema).jsonSchema);
  },
  async briefing({ settings }) {
    const { asSchema } = await imported("ai");
    const schema = settings?.callOptionsSchema;
    return { prompt: settings?.instructions, context: schema && (await asSchema(schema).jsonSchema) };
  },
};

const mastra: Adapter = {
  async dialogue(agent, context, hasReviews) {
    const { RequestContext } = await imported("@mastra/core/request-context");
    const requestContext = new RequestContext(Object.entries(context ?? {}));
    const options = { requestContext, maxSteps: MOST_STEPS };
    const history = new ModelMessages();
    let last: Foreign;
    let stepsSeen: number | undefined;
    const take = (result: Foreign): Ending => {
      if (result.error) throw result.error;
      const ending = history.take((last = result), stepsSeen);
      stepsSeen = result.steps.length;
      const tripped = result.tripwire && (result.tripwire.processorId ?? "guardrail");
      return tripped ? { ...ending, said: [], stopped_by: [tripped] } : ending;
    };
    if (hasReviews) await withAPlaceForPauses(agent);
    return {
      put(sets) {
        for (const key of Object.keys(sets)) {
          requestContext.set(key, mergeInto({ [key]: requestContext.get(key) }, sets)[key]);
        }
      },
      context: () => Object.fromEntries(requestContext.entries()),
      async answer(messages) {
        stepsSeen = undefined;
        return take(await agent.generate(history.told(messages), options));
      },
      async goOn(review) {
        const place = () => ({ ...options, runId: last.runId, toolCallId: last.suspendPayload?.toolCallId });
        if (review.key === "resume") return take(await agent.resumeGenerate(review.value, place()));
        const method = yesOrNo(review, "Mastra") ? "approveToolCallGenerate" : "declineToolCallGenerate";
        // It asks about the calls of one turn one by one.
        const waiting = new Set(history.waiting.map((call) => call.toolCallId));
        do last = await agent[method](place());
        while (last.finishReason === "suspended" && waiting.delete(last.suspendPayload?.toolCallId));
        return take(last);
      },
    };
  },
  async contents(agent) {
    const { standardSchemaToJSONSchema, toStandardSchema } = await imported("@mastra/core/schema");
    const asJson = (schema: unknown) => standardSchemaToJSONSchema(toStandardSchema(schema), { io: "input" });
    const { definitions, agents } = await contentsOf(await agent.listTools(), asJson);
    return { definitions, agents: [...agents, ...Object.values(await agent.listAgents())] };
  },
  async briefing(agent) {
    const { standardSchemaToJSONSchema, toStandardSchema } = await imported("@mastra/core/schema");
    const schema = agent.requestContextSchema;
    const context = schema && standardSchemaToJSONSchema(toStandardSchema(schema), { io: "input" });
    return { prompt: agent.__getOverridableFields?.().instructions, context };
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

/** Mastra keeps a paused run in its application's storage, which may be a real database, or not be there. */
async function withAPlaceForPauses(agent: Foreign): Promise<void> {
  const [{ Mastra }, { InMemoryStore }] = await Promise.all(
    ["mastra", "storage"].map((each) => imported(`@mastra/core/${each}`)),
  );
  const application = agent.getMastraInstance();
  if (application) application.setStorage(new InMemoryStore());
  else new Mastra({ agents: { agent }, storage: new InMemoryStore(), logger: false });
}

function holding(context: unknown): Pick<Dialogue, "put" | "context"> {
  return { put: (sets) => isAnObject(context) && mergeInto(context, sets), context: () => context };
}

function yesOrNo({ key, value }: Review, framework: string): boolean {
  if (key === "resume")
    throw new Refusal(`the case has a \`resume\` step, but ${framework} takes only yes or no. Use \`approve\``);
  if (typeof value === "boolean") return value;
  throw new Refusal(`the case approves with an edit, which ${framework} cannot do. Use \`approve: true\``);
}

/** The history of the Vercel AI SDK or of Mastra, which share one spelling. */
class ModelMessages {
  /** The calls that have no result. */
  waiting: Json[] = [];
  #messages: Json[] = [];
  #tokens: [number, number] = [0, 0];

  /** With the user's next words. The calls that wait are then not run. */
  told(messages: Json[]): Json[] {
    const isKept = (part: Json) => !part.type.startsWith("tool-approval-");
    const earlier = this.#messages
      .map((each) => (Array.isArray(each.content) ? { ...each, content: each.content.filter(isKept) } : each))
      .filter((each) => each.content === "" || each.content.length > 0);
    const held = this.waiting.map((call) => toolMessage(call.toolCallId, call.toolName, HELD));
    this.#messages = [...earlier, ...held, ...messages.map(modelMessage)];
    return [...this.#messages];
  }

  /** With the answer to each call that waits. One without `execute` is the application's to run. */
  answered(review: Review): Json[] {
    const approved = yesOrNo(review, "the Vercel AI SDK");
    const requests = this.#messages.flatMap(partsOf).filter((part) => part.type === "tool-approval-request");
    const content = this.waiting.flatMap(({ toolCallId, toolName, input }) => {
      const approvalId = requests.find((each) => each.toolCallId === toolCallId)?.approvalId;
      if (approvalId) return [{ type: "tool-approval-response", approvalId, approved }];
      const result = approved ? asText(current()?.call(toolName, input, "tool", true).value) : DENIED;
      return toolMessage(toolCallId, toolName, result).content;
    });
    this.#messages.push({ role: "tool", content });
    return [...this.#messages];
  }

  /** A result that goes on from a pause may have the steps, messages and tokens before it too. */
  take(result: Foreign, stepsSeen?: number): Ending {
    const added: Json[] = result.responseMessages ?? result.response?.messages ?? [];
    const isWhole = stepsSeen !== undefined;
    const start = isWhole ? this.#messages.findLastIndex((each) => each.role === "user") + 1 : this.#messages.length;
    this.#messages.splice(start, Infinity, ...added.filter((each) => each.role !== "user" && partsOf(each).length > 0));
    this.waiting = openCalls(added);
    const { inputTokens = 0, outputTokens = 0 } = result.totalUsage ?? {};
    const [inputSeen, outputSeen] = isWhole ? this.#tokens : [0, 0];
    this.#tokens = [inputTokens, outputTokens];
    const steps: Json[] = result.steps.slice(stepsSeen);
    const said = result.object ? [asText(result.object)] : steps.map((step) => step.text);
    const isPaused = this.waiting.length > 0 || result.finishReason === "suspended";
    const names = [...this.waiting, result.suspendPayload].flatMap((call) => call?.toolName ?? []);
    return {
      said,
      is_paused: isPaused,
      stopped_by: names,
      tokens: [inputTokens - inputSeen, outputTokens - outputSeen],
    };
  }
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
  async dialogue(first, context) {
    const sdk = await agentsSdk();
    await connect(first);
    let last: Foreign;
    let items: Json[] = [];
    const run = async (agent: Foreign, given: unknown, options: Json, earlier?: Foreign): Promise<Ending> => {
      const seen = earlier ? spokenIn(earlier).length : 0;
      const [inputSeen, outputSeen] = earlier ? tokensOf(earlier) : [0, 0];
      try {
        last = await sdk.run(agent, given, options);
      } catch (error: Foreign) {
        // The application says what it likes then, and the agent nothing.
        if (!/GuardrailTripwire/.test(error.constructor.name)) throw error;
        return { said: [], is_paused: false, stopped_by: [error.result?.guardrail?.name || "guardrail"] };
      }
      const answered = new Set(last.history.filter(isAResult).map((item: Json) => item.callId));
      const open = last.history.filter((item: Json) => item.type === "function_call" && !answered.has(item.callId));
      items = [...last.history, ...open.map((call: Json) => resultItem(call.callId, call.name, HELD))];
      const [ending, [input, output]] = [endingOf(last), tokensOf(last)];
      return { ...ending, said: ending.said.slice(seen), tokens: [input - inputSeen, output - outputSeen] };
    };
    return {
      ...holding(context),
      // As an application goes on: with the agent that had the last word.
      answer: (messages) =>
        run(last?.lastAgent ?? first, [...items, ...messages.flatMap(itemsOf)], { context, maxTurns: null }),
      async goOn(review) {
        const method = yesOrNo(review, "the OpenAI Agents SDK") ? "approve" : "reject";
        for (const each of last.interruptions) last.state[method](each);
        return run(first, last.state, {}, last);
      },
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
  briefing: (agent) => Promise.resolve({ prompt: agent.instructions }),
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
  const said = spokenIn(result);
  // With `toolUseBehavior`, a tool's result is what the user gets.
  const endsInATool = !isPaused && result.newItems.at(-1)?.type === "tool_call_output_item";
  return {
    said: endsInATool ? [...said, asText(result.finalOutput)] : said,
    is_paused: isPaused,
    stopped_by: result.interruptions.map((each: Json) => each.name ?? ""),
  };
}

function spokenIn(result: Foreign): string[] {
  return result.newItems.filter((item: Json) => item.type === "message_output_item").map((item: Json) => item.content);
}

function tokensOf({ state }: Foreign): [number, number] {
  return [state.usage.inputTokens, state.usage.outputTokens];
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
