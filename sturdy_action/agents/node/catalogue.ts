/** All the tools in the agent's process: it stubs them, and says what stands behind a name that a model is shown. */

import { AsyncLocalStorage } from "node:async_hooks";
import { relative, resolve } from "node:path";
import { asText, current, type Foreign, type Json } from "./channel.ts";
import { functions, probed, type ProjectFunction } from "./functions.ts";
import { frameworkOf, imported, runsAnAgent, type Seam } from "./seams.ts";
import { isAnObject } from "./state.ts";

/** Of one parameter that takes all of a call's arguments, and of those that no model fills in. */
const WHOLE = /^(tool)?(args|arguments|inputs?|inputdata|params|parameters|payload|request|req|data|body)$/;
const INJECTED = /^(\w*(ctx|context)|options|opts|details|config|deps|)$/;

const schemas = new Map<string, Json[]>();
/** By a tool's key, the name that a case or a model has for it. */
const names = new Map<string, string>();
const toolCode: { name: string; file: string; function: string; owner: string | undefined }[] = [];
/** By a tool's key, and then by its source: how to tell its kind. Two agents' tools may have one name. */
const objects = new Map<string, Map<string, () => string>>();
/** By a tool of the OpenAI Agents SDK, or by the `execute` that we have given another. */
const originals = new WeakMap<object, { execute: Foreign; kind: () => string }>();
const listedByMcp = new Set<string>();
/** The keys of the tool whose own code is running. It may hand its work on to another function of its name. */
const running = new AsyncLocalStorage<string[]>();
/** The key of a tool whose `execute` is about to be entered, with leave. */
let letIn: string | undefined;
/** Those of the functions that have been let run. */
const realKeys = new Set<string>();
const told = new Set<string>();
const untold: [name: string, place: string][] = [];
let functionsMatched = 0;
/** The agent itself is no tool, whatever it is called. */
export const agent = { file: "", function: "" };

const seams: Record<Seam, (original: Foreign, ...given: Foreign[]) => unknown> = {
  generate(original, options, ...rest) {
    if (!options?.tools) return original(options, ...rest);
    const tools = Object.entries(options.tools).map(([name, tool]) => [name, stub(name, tool)]);
    return original({ ...options, tools: Object.fromEntries(tools) }, ...rest);
  },
  tool(original, options) {
    const isAnAgent = isCalledFrom("asTool");
    const name = options.name || options.execute.name;
    const kind = kindFinder(name, options.execute, isAnAgent);
    const execute = stubbed(name, options.execute, kind, "~standard" in (options.parameters ?? {}));
    const made = original({ ...options, name, execute });
    originals.set(made, { execute: options.execute, kind });
    return made;
  },
  run: (original, ...given) => original(...given),
  async handoffs(original, ...given) {
    const handoffs = await original(...given);
    for (const each of handoffs) register(each.toolName, "a handoff", () => "handoff");
    return handoffs;
  },
  mastraTool(original, tool, options, ...rest) {
    if (!isCalledFrom("listMemoryTools")) {
      return original(stub(options.name, tool, isCalledFrom("listAgentTools")), options, ...rest);
    }
    register(options.name, "of the memory", () => "internal");
    return original(tool, options, ...rest);
  },
  /** A memory's storage may be a real database, and would carry one trial into the next. */
  async mastraMemory(original, ...given) {
    const [memory, channel] = [await original(...given), current()];
    if (memory && channel) {
      const { InMemoryStore } = await imported("@mastra/core/storage");
      if (!channel.kept.has("storage")) channel.kept.set("storage", new InMemoryStore());
      memory.setStorage(channel.kept.get("storage"));
    }
    return memory;
  },
  async mcpList(original, ...given) {
    const result = await original(...given);
    for (const tool of result.tools ?? []) listedByMcp.add(tool.name);
    return result;
  },
  mcpCall(original, call, ...rest) {
    const shape = ({ value, failed }: Json) => ({
      content: [{ type: "text", text: asText(value) }],
      structuredContent: isAnObject(value) ? value : { result: value },
      isError: failed,
    });
    return answered(call.name, call.arguments ?? {}, "tool", false, () => original(call, ...rest), shape);
  },
};

/** What the rewritten code calls, as `__sturdy`. */
export const hooks = {
  seams,
  /** For each of the project's functions, the name of the tool that it is. */
  isATool: [] as (string | undefined)[],
  value: undefined as unknown,
  probe: undefined as ((values: unknown[]) => true) | undefined,
  takeTools(tools: Json): Json {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(tools))) {
      if (typeof value?.execute === "function") tools[name] = stub(name, value);
    }
    return tools;
  },
  /** Whether a stub answers, and then `value` is the answer. */
  enter(id: number, values: Json): boolean {
    const [name, channel, about] = [hooks.isATool[id], current(), functions[id]];
    if (!name || !channel || !about || isAlreadyAnswered(keyOf(name))) return false;
    if (isBesideItsTool(about, name)) return false;
    const answer = channel.call(name, argumentsOf(name, values), "tool", true);
    if (!("value" in answer)) realKeys.add(keyOf(name));
    const value = about.returnsText ? asText(answer.value) : answer.value;
    hooks.value = about.returnsAPromise ? Promise.resolve(value) : value;
    return "value" in answer;
  },
};

/** Where a framework has the tool, a function under its name in an object is its approval or the like. */
function isBesideItsTool({ isInATable }: ProjectFunction, name: string): boolean {
  return isInATable && (kindOf(name) ?? "deferred") !== "deferred";
}

/** Whether the function is entered for a call that has been let run. */
function isAlreadyAnswered(key: string): boolean {
  const isLetIn = letIn === key;
  letIn = undefined;
  if (isLetIn || running.getStore()?.includes(key)) return true;
  // A first statement cannot span its function's run, so only the callers tell.
  const callers = realKeys.has(key) ? stackOf(20).matchAll(/^\s+at (?:async )?(?:\S+\.)?([\w$]+) /gm) : [];
  return [...callers].filter(([, name = ""]) => keyOf(name) === key).length > 1;
}

export function keyOf(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

/** Gives the file of each, which must then be loaded. */
export function nameCode(targets: Record<string, string>): string[] {
  for (const [name, target] of Object.entries(targets)) {
    const [file = "", path = ""] = target.split(":");
    const [own = "", owner] = path.split(".").reverse();
    toolCode.push({ name, file: resolve(file), function: own, owner });
  }
  return toolCode.map((each) => each.file);
}

/** A tool of `tool-code` whose function has not been found. */
export function lackingCode(): string | undefined {
  return toolCode.find((each) => !hooks.isATool.includes(each.name))?.name;
}

/** Each tool has a `name`, and `parameters` if they are known. */
export function learn(tools: Json[]): void {
  for (const { name, parameters } of tools) {
    const known = schemas.get(keyOf(name)) ?? [];
    if (known.some((each) => JSON.stringify(each) === JSON.stringify(parameters ?? null))) continue;
    schemas.set(keyOf(name), [...known, parameters ?? null]);
    if (!names.has(keyOf(name))) names.set(keyOf(name), name);
    functionsMatched = 0;
  }
  matchFunctions();
}

/** Must be called when a file has been loaded. */
export function matchFunctions(): void {
  for (; functionsMatched < functions.length; functionsMatched++) {
    const each = functions[functionsMatched];
    const name = each && toolOf(each);
    if (!name) continue;
    hooks.isATool[functionsMatched] = name;
    if ((kindOf(name) ?? "tool") === "tool" && !isBesideItsTool(each, name)) {
      tell(name, `\`${each.name}\` at ${relative(".", each.file)}:${each.line}`);
    }
  }
}

function toolOf(each: ProjectFunction): string | undefined {
  const named = toolCode.find(({ file, function: name, owner }) => {
    return file === each.file && name === each.name && (owner === undefined || owner === each.owner);
  });
  if (each.file === agent.file && each.name === agent.function) return undefined;
  const isFitting = schemas.get(keyOf(each.name))?.some((schema) => fits(each, schema));
  return named?.name ?? (isFitting ? names.get(keyOf(each.name)) : undefined);
}

/** Whether a function could take the tool's calls. It may need more than a model gives, such as a database. */
function fits({ parameters }: ProjectFunction, schema: Json | null): boolean {
  if (!schema) return true;
  const taken = parameters.map(keyOf);
  const properties = Object.keys(schema.properties ?? {}).map(keyOf);
  if (properties.length === 0) return taken.filter((each) => !INJECTED.test(each)).length <= 1;
  if (!properties.some((each) => taken.includes(each))) return taken.some((each) => WHOLE.test(each));
  return (schema.required?.length ? schema.required : properties).every((each: string) => taken.includes(keyOf(each)));
}

/** What a function got, as a model would have written it. They count only if no model is seen to ask for them. */
function argumentsOf(name: string, values: Json): unknown {
  const properties = (schemas.get(keyOf(name)) ?? []).flatMap((schema) => Object.keys(schema?.properties ?? {}));
  const given = Object.entries(values);
  const named = given.flatMap(([key, value]) =>
    properties.filter((each) => keyOf(each) === keyOf(key)).map((each) => [each, value]),
  );
  if (named.length > 0) return Object.fromEntries(named);
  const own = given.filter(([key]) => !INJECTED.test(keyOf(key)));
  return own.length === 1 && isAnObject(own[0]?.[1]) ? own[0]?.[1] : Object.fromEntries(own);
}

/** Changes a tool of the Vercel AI SDK or Mastra, or else gives a changed copy of it. */
function stub(name: string, given: Foreign, isAnAgent = false): unknown {
  if (typeof given?.execute !== "function") {
    if (!String(given?.type).startsWith("provider")) register(name, "no function", () => "deferred");
    return given;
  }
  const execute = originals.get(given.execute)?.execute ?? given.execute;
  const tool = Object.isFrozen(given) ? { ...given } : given;
  const kind = kindFinder(name, execute, isAnAgent);
  tool.execute = stubbed(name, execute.bind(given), kind, "~standard" in (tool.inputSchema ?? {}));
  originals.set(tool.execute, { execute, kind });
  return tool;
}

/** It is asked late: a tool may refer to what is defined after it. */
function kindFinder(name: string, execute: unknown, isAnAgent: boolean): () => string {
  const kind = () => (isAnAgent || askedThrough(execute).length > 0 ? "agent" : "tool");
  register(name, String(execute), kind);
  return kind;
}

function register(name: string, source: string, kind: () => string): void {
  objects.set(keyOf(name), (objects.get(keyOf(name)) ?? new Map()).set(source, kind));
}

function stubbed(name: string, execute: Foreign, kind: () => string, isChecked: boolean) {
  return (...given: unknown[]): unknown => {
    const run = () => execute(...given);
    return answered(name, given[0], kind(), isChecked, run, (answer) => answer.value);
  };
}

function answered(
  name: string,
  given: unknown,
  kind: string,
  isChecked: boolean,
  run: () => unknown,
  shape: (answer: Json) => unknown,
): unknown {
  const channel = current();
  if (!channel || running.getStore()?.includes(keyOf(name))) return run();
  const answer = channel.call(name, given, kind, isChecked);
  if ("value" in answer) return Promise.resolve(shape(answer));
  letIn = keyOf(name);
  // A framework's tool for one of an MCP server calls that under its own name.
  const result = running.run(kind === "tool" ? [letIn, keyOf(answer.own_name ?? "")] : [], run);
  letIn = undefined;
  const report = (failed: boolean) => (value: unknown) => {
    if (!channel.isOver) channel.say("outcome", { number: answer.number, text: asText(value), failed });
  };
  if (result instanceof Promise) {
    result.then(report(false), (error) => report(true)(String(error))).catch(() => undefined);
  }
  return result;
}

/** The agents that a tool's function asks, and what runs them, if it does nothing else. */
function askedThrough(execute: unknown): unknown[] {
  const values = probed(execute, hooks);
  return values.every((each) => frameworkOf(each) || runsAnAgent(each)) ? values : [];
}

export function askedBy(tool: Foreign): unknown[] {
  return askedThrough(originals.get(tool.execute ?? tool)?.execute ?? tool.execute);
}

/** Whether a stub answers this tool of the OpenAI Agents SDK. */
export function isPlain(tool: object): boolean {
  return originals.get(tool)?.kind() === "tool";
}

function kindsOf(name: string): string[] {
  return [...(objects.get(keyOf(name))?.values() ?? [])].map((kind) => kind());
}

/** If the one that is called is a plain tool after all, its function still tells us. */
function kindOf(name: string): string | undefined {
  const kinds = kindsOf(name);
  return (
    kinds.find((each) => each === "agent" || each === "handoff") ?? kinds.find((each) => each === "tool") ?? kinds[0]
  );
}

/** For each tool that a model is about to be shown, the fields of `Backing` in `trial/backings.py`. */
export function about(tools: Json[]): Json[] {
  learn(tools);
  return tools.map(({ name }) => {
    const kind = kindOf(name);
    const hasAFunction = hooks.isATool.some((each) => each && keyOf(each) === keyOf(name));
    if (kindsOf(name).includes("tool")) tell(name, "the `execute` of its definition");
    const isItsOwn = (own: string) => name === own || (name.endsWith(own) && /[\W_]/.test(name.at(-own.length - 1)));
    const [served] = [...listedByMcp].filter(isItsOwn).sort((one, other) => other.length - one.length);
    // The project's functions have our first statement.
    const sources = [...(objects.get(keyOf(name))?.keys() ?? [])];
    const isTheServers = served && !hasAFunction && !sources.some((each) => each.includes("__sturdy"));
    const hasCode = Boolean(hasAFunction || isTheServers || (kind && kind !== "deferred"));
    const isAGuess =
      hasAFunction && (kind ?? "deferred") === "deferred" && !toolCode.some((each) => each.name === name);
    const code = { has_code: hasCode, is_a_guess: isAGuess, own_name: isTheServers ? served : "" };
    return { name, kind, has_a_plain_namesake: kindsOf(name).includes("tool"), ...code };
  });
}

function tell(name: string, place: string): void {
  if (!told.has(`${name} ${place}`)) untold.push([name, place]);
  told.add(`${name} ${place}`);
}

/** Each tool's name and the place of its function, for those that were stubbed since the last call. */
export function news(): [string, string][] {
  return untold.splice(0);
}

/** A framework makes the tool for a sub-agent as it makes any other. */
function isCalledFrom(method: string): boolean {
  return new RegExp(`\\.${method} \\(.*node_modules`).test(stackOf(6));
}

function stackOf(frames: number): string {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = frames;
  const { stack = "" } = new Error();
  Error.stackTraceLimit = limit;
  return stack;
}
