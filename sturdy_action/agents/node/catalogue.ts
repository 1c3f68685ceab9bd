/** All the tools in the agent's process: it stubs them, and says what stands behind a name that a model is shown. */

import { AsyncLocalStorage } from "node:async_hooks";
import { relative, resolve } from "node:path";
import { asText, current, type Foreign, type Json } from "./channel.ts";
import { functions, probed, type ProjectFunction } from "./functions.ts";
import { frameworkOf, runsAnAgent, type Seam } from "./seams.ts";

/** Of one parameter that takes all of a call's arguments, and of those that no model fills in. */
const WHOLE = /^(tool)?(args|arguments|inputs?|inputdata|params|parameters|payload|request|req|data|body)$/;
const INJECTED = /^(\w*(ctx|context)|options|opts|details|config|deps|)$/;

const schemas = new Map<string, Json[]>();
/** By a tool's key, the name that a case or a model has for it. */
const names = new Map<string, string>();
const toolCode: { name: string; file: string; function: string }[] = [];
/** For each tool object's key, how to tell its kind. */
const objects = new Map<string, () => string>();
const originals = new WeakMap<object, { name: string; execute: Foreign }>();
const listedByMcp = new Set<string>();
/** The tool whose own code is running. It may hand its work on to another function of its name. */
const running = new AsyncLocalStorage<string>();
const told = new Set<string>();
const untold: [name: string, place: string][] = [];
let functionsMatched = 0;
/** The agent itself is no tool, whatever it is called. */
export const agent = { file: "", function: "" };

const seams: Record<Seam, (original: Foreign, ...given: Foreign[]) => unknown> = {
  generate(original, options, ...rest) {
    stubAll(options?.tools);
    return original(options, ...rest);
  },
  tool(original, options) {
    const isAnAgent = isCalledFrom("asTool");
    const name = options.name || options.execute.name;
    const execute = stubbed(name, options.execute, { isAnAgent, isChecked: "~standard" in (options.parameters ?? {}) });
    const made = original({ ...options, name, execute });
    originals.set(made, { name, execute: options.execute });
    return made;
  },
  run: (original, ...given) => original(...given),
  async handoffs(original, ...given) {
    const handoffs = await original(...given);
    for (const each of handoffs) objects.set(keyOf(each.toolName), () => "handoff");
    return handoffs;
  },
  mastraTool(original, tool, options, ...rest) {
    stub(options.name, tool, isCalledFrom("listAgentTools"));
    return original(tool, options, ...rest);
  },
  async mcpList(original, ...given) {
    const result = await original(...given);
    for (const tool of result.tools ?? []) listedByMcp.add(tool.name);
    return result;
  },
  mcpCall(original, call, ...rest) {
    // A framework's own tool for this one may be in `real-tools`, under a name with the server's before it.
    if (running.getStore()?.endsWith(keyOf(call.name))) return original(call, ...rest);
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
  /** Whether a stub answers, and then `value` is the answer. */
  enter(id: number, values: Json): boolean {
    const [name, channel] = [hooks.isATool[id], current()];
    if (!name || !channel || running.getStore() === keyOf(name)) return false;
    const answer = channel.call(name, argumentsOf(name, values), "tool", true);
    hooks.value = functions[id]?.returnsText ? asText(answer.value) : answer.value;
    return "value" in answer;
  },
};

export function keyOf(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

/** Gives the file of each, which must then be loaded. */
export function nameCode(targets: Record<string, string>): string[] {
  for (const [name, target] of Object.entries(targets)) {
    const [file = "", path = ""] = target.split(":");
    toolCode.push({ name, file: resolve(file), function: path.split(".").at(-1) ?? "" });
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
    if ((objects.get(keyOf(name))?.() ?? "tool") === "tool") {
      tell(name, `\`${each.name}\` at ${relative(".", each.file)}:${each.line}`);
    }
  }
}

function toolOf(each: ProjectFunction): string | undefined {
  const named = toolCode.find(({ file, function: name }) => file === each.file && name === each.name);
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

/** Tools by name, as the Vercel AI SDK and Mastra keep them. */
export function stubAll(tools: Json | undefined): void {
  for (const [name, tool] of Object.entries(tools ?? {})) stub(name, tool);
}

function stub(name: string, tool: Foreign, isAnAgent = false): void {
  if (typeof tool?.execute !== "function") {
    if (!String(tool?.type).startsWith("provider")) objects.set(keyOf(name), () => "deferred");
    return;
  }
  const known = originals.get(tool);
  const execute = known?.execute ?? tool.execute;
  originals.set(tool, { name, execute });
  const isChecked = "~standard" in (tool.inputSchema ?? {});
  tool.execute = stubbed(name, execute, { isAnAgent, isChecked, tool });
}

function stubbed(name: string, execute: Foreign, about: { isAnAgent: boolean; isChecked: boolean; tool?: object }) {
  const kind = () => (about.isAnAgent || askedThrough(execute).length > 0 ? "agent" : "tool");
  objects.set(keyOf(name), kind);
  return (...given: unknown[]): unknown => {
    const run = () => execute.apply(about.tool, given);
    return answered(name, given[0], kind(), about.isChecked, run, (answer) => answer.value);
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
  if (!channel || running.getStore() === keyOf(name)) return run();
  const answer = channel.call(name, given, kind, isChecked);
  if ("value" in answer) return Promise.resolve(shape(answer));
  const result = running.run(keyOf(name), run);
  const report = (failed: boolean) => (value: unknown) => {
    if (!channel.isOver) channel.say("outcome", { number: answer.number, text: asText(value), failed });
  };
  if (result instanceof Promise)
    result.then(report(false), (error) => report(true)(String(error))).catch(() => undefined);
  return result;
}

/** The agents that a tool's function asks, and what runs them, if it does nothing else. */
function askedThrough(execute: unknown): unknown[] {
  const values = probed(execute, hooks);
  return values.every((each) => frameworkOf(each) || runsAnAgent(each)) ? values : [];
}

export function askedBy(tool: Foreign): unknown[] {
  return askedThrough(originals.get(tool)?.execute ?? tool.execute);
}

export function kindOf(name: string): string | undefined {
  return objects.get(keyOf(name))?.();
}

/** For each tool that a model is about to be shown, the fields of `Backing` in `trial/backings.py`. */
export function about(tools: Json[]): Json[] {
  learn(tools);
  return tools.map(({ name }) => {
    const kind = kindOf(name);
    const hasAFunction = hooks.isATool.some((each) => each && keyOf(each) === keyOf(name));
    if (kind === "tool" && !hasAFunction) tell(name, "the `execute` of its definition");
    if (kind) return { name, kind, has_code: kind !== "deferred" || hasAFunction };
    if (hasAFunction) return { name, has_code: true };
    const isItsOwn = (own: string) => name === own || (name.endsWith(own) && /[\W_]/.test(name.at(-own.length - 1)));
    const [own] = [...listedByMcp].filter(isItsOwn).sort((one, other) => other.length - one.length);
    return own ? { name, own_name: own, has_code: true } : { name };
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
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 5;
  const { stack = "" } = new Error();
  Error.stackTraceLimit = limit;
  return new RegExp(`\\.${method} \\(.*node_modules`).test(stack);
}

function isAnObject(value: unknown): boolean {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
