/** Imports the user's agent once, then answers each JSON line with a JSON line, as `worker.py` does. */

import { realpathSync, writeSync } from "node:fs";
import { basename, resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { Background } from "./background.ts";
import * as catalogue from "./catalogue.ts";
import { Channel, connected, type Foreign, type Json, Line, owner, Refusal, Stop } from "./channel.ts";
import { setClockTo, takeTheZoneOf } from "./clock.ts";
import { adapterOf, type Dialogue, readResult } from "./frameworks.ts";
import { Holdings } from "./holdings.ts";
import { install } from "./loading.ts";
import { Reads } from "./reads.ts";
import { redirect, type RelayPlan } from "./redirects.ts";
import { mergeInto, valuesIn } from "./state.ts";

interface Plan {
  target: string;
  tool_code: Record<string, string>;
  /** Under `--debug`, the descriptors of the user's terminal. */
  terminal: number[];
  relay: RelayPlan | null;
  notes_reads: boolean;
  now: string;
  repository: string;
  secret_files: string;
  base_paths: [checkout: string, copy: string] | null;
}

const OUT_OF_STEPS = "MaxTurnsExceededError";
const BUSY = [408, 409, 425, 429];

const plan: Plan = JSON.parse(process.argv.splice(2)[0] ?? "");
const reads = new Reads(plan.repository);
let target: Foreign;
let dialogue: Dialogue | undefined;
let kept = new Map<string, unknown>();
/** Ends the current step with an error that nothing has caught. */
let crash: ((error: unknown) => void) | undefined;

const holdings = new Holdings(plan.secret_files, (holds) => line.write({ holds }));
takeTheStreams();
const line = new Line(answer, catalogue.about);
try {
  target = await load();
  send("ready", adapterOf(target) ? "framework" : "function");
} catch (error) {
  send(error instanceof Refusal ? "refused" : "crash", error instanceof Refusal ? error.message : described(error));
}

/** The agent may print and read as it likes, without touching the protocol. */
function takeTheStreams(): void {
  const output = new Writable({
    write(chunk: Buffer, _, done) {
      holdings.look();
      writeSync(plan.terminal[1] ?? 2, chunk);
      done();
    },
  });
  for (const [name, value] of Object.entries({ stdout: output, stderr: output, stdin: Readable.from([]) })) {
    Object.defineProperty(process, name, { value, configurable: true });
  }
  process.on("uncaughtException", (error) => {
    if (error instanceof Stop) return;
    if (crash) crash(error);
    else console.error(error);
  });
}

async function load(): Promise<unknown> {
  const [, file = "", path = ""] = /(.*):(.*)/.exec(plan.target) ?? [];
  const entry = resolve(file);
  const basePaths = plan.base_paths && (plan.base_paths.map((each) => realpathSync(each)) as [string, string]);
  Object.assign(catalogue.agent, { file: entry, function: path });
  Object.assign(globalThis, { __sturdy: catalogue.hooks });
  install({ entry, basePaths, note: (each) => reads.note(each), onLoad: catalogue.matchFunctions });
  if (plan.notes_reads) reads.install();
  if (plan.relay) redirect(plan.relay);
  takeTheZoneOf(plan.now);
  setClockTo(plan.now);
  const withCode = catalogue.nameCode(plan.tool_code);
  const exported = await import(pathToFileURL(entry).href);
  for (const each of withCode) await import(pathToFileURL(each).href).catch(() => undefined);
  const lacking = catalogue.lackingCode();
  if (lacking) {
    const named = `\`tool-code\` names \`${plan.tool_code[lacking]}\` for \`${lacking}\``;
    throw new Refusal(`${named}, and no such function loads from there. Write it as \`src/payments.ts:refund\`.`);
  }
  const within = (start: Foreign) => path.split(".").reduce((holder, name) => holder?.[name], start);
  const found = within(exported) ?? within(exported.default); // the latter for CommonJS
  if (found === undefined)
    throw new TypeError(`${file} exports no \`${path}\`, only: ${Object.keys(exported).join(", ")}`);
  if (typeof found === "function" && found.length > 0) return found;
  const agent = typeof found === "function" ? await found() : await found;
  if (adapterOf(agent)) return agent;
  const subject = typeof found === "function" ? "it has no parameter for a case, and returned" : "it is";
  const cure =
    typeOf(agent) === "Mastra"
      ? 'Export one of its agents, as by `export const agent = mastra.getAgent("shop")`, and name that.'
      : "Name a function that takes a case, or an agent of the Vercel AI SDK, Mastra or the OpenAI Agents SDK.";
  throw new Refusal(`${subject} a \`${typeOf(agent)}\`. ${cure}`);
}

function send(kind: string, value: unknown): void {
  holdings.look();
  line.write({ [kind]: value, read: reads.news(), stubbed: catalogue.news() });
}

function tell(event: Json): Json {
  send("event", event);
  return line.read().answer;
}

async function answer(turn: Json): Promise<void> {
  // A named agent is given its whole history at each step, unless it goes on from a pause.
  if (turn.is_first || (adapterOf(target) && !turn.request?.review)) kept = new Map();
  setClockTo(turn.now);
  const channel = new Channel(tell, turn, kept);
  const background = new Background(channel, ownPlaceIn);
  const uncaught = new Promise<never>((_, reject) => (crash = reject));
  let outcome: [string, unknown];
  try {
    outcome = ["returned", await Promise.race([workOn(turn, channel), uncaught])];
  } catch (error) {
    outcome = channel.isOver ? ["returned", {}] : failure(error);
  }
  crash = undefined;
  // A judge has no calls to wait for.
  if (outcome[0] === "returned" && turn.late_seconds && !channel.isOver) {
    await background.wait(turn.late_seconds * 1000);
    channel.hasAnswered = !channel.isOver;
  }
  channel.close();
  send(...outcome);
}

function workOn(turn: Json, channel: Channel): Promise<Json> {
  if (turn.fake) return fake(turn.fake);
  if (turn.wants_briefing) return briefingOf(target);
  return turn.request ? connected(channel, () => step(turn, channel)) : definitionsOf(target, []);
}

/** Asks the target as a fake. What it throws is the call's error, unless that is a slip in its own code. */
async function fake([name, given, state]: [string, unknown, Json]): Promise<Json> {
  let answer: Json;
  try {
    answer = { value: (await target(name, given, state)) ?? null };
  } catch (error) {
    if (error instanceof ReferenceError || error instanceof TypeError) throw error;
    answer = { error: (error instanceof Error && error.message) || String(error) };
  }
  const kept = JSON.parse(JSON.stringify(state));
  if (!isDeepStrictEqual(kept, state))
    throw new TypeError("`state` may hold only JSON, with no Map, Date or undefined");
  return { ...JSON.parse(JSON.stringify(answer)), state: kept };
}

async function step(turn: Json, channel: Channel): Promise<Json> {
  catalogue.learn(turn.new_tools);
  const adapter = adapterOf(target);
  const { request, state_keys: keys } = turn;
  if (!adapter) {
    channel.put = (sets) => mergeInto(request, { context: sets });
    return { ...(await returned(await target(request, callToolOf(channel)))), state: valuesIn(request.context, keys) };
  }
  if (turn.is_first || !dialogue)
    dialogue = await adapter.dialogue(target, request.context ?? undefined, request.has_reviews);
  channel.put = dialogue.put;
  const { tokens, ...ending } = await (request.review
    ? dialogue.goOn(request.review)
    : dialogue.answer(request.messages));
  if (tokens) channel.say("decision", { text: "", calls: [], tokens, model: "" });
  return { ...ending, said: ending.said.filter(Boolean), state: valuesIn(dialogue.context(), keys) };
}

function callToolOf(channel: Channel) {
  return async (name: string, given: unknown = null): Promise<unknown> => {
    // Any other error would crash the case that is running by now.
    if (channel.isOver && owner()?.isOver !== false) channel.turnAway(name);
    if (channel.isOver) throw new Error("`callTool` is from an earlier case; use the one that came with this case");
    return channel.say("own", { call: { name, arguments: given } }).value;
  };
}

/** A function's value as JSON, or why it is none. */
async function returned(value: unknown): Promise<Json> {
  const type = typeOf(value);
  const read = (await readResult(value)) ?? { reply: value ?? null };
  try {
    if (adapterOf(value)) throw new TypeError("it is an agent, and only a function without parameters may return one");
    if (value instanceof Response || Symbol.asyncIterator in Object(value)) throw new TypeError("it is a stream");
    return { type, ...JSON.parse(JSON.stringify(read)) };
  } catch (error) {
    return { type, unreadable: (error as Error).message };
  }
}

async function definitionsOf(agent: unknown, seen: unknown[]): Promise<Json> {
  const adapter = seen.includes(agent) ? undefined : adapterOf(agent);
  seen.push(agent);
  const { definitions = [], agents = [] } = (await adapter?.contents(agent)) ?? {};
  for (const other of agents) definitions.push(...(await definitionsOf(other, seen)).tools);
  return { tools: definitions };
}

/** For drafts. A prompt that a function makes is read as that function's source, and is not run. */
async function briefingOf(first: Foreign): Promise<Json> {
  const family = new Set<Foreign>([first]);
  const prompts = [];
  let context;
  for (const agent of family) {
    const adapter = adapterOf(agent);
    if (!adapter) continue;
    const told = await adapter.briefing(agent);
    prompts.push(...[told.prompt ?? []].flat().map((each: Foreign) => String(each?.content ?? each)));
    context ??= told.context;
    for (const other of (await adapter.contents(agent)).agents) family.add(other);
  }
  return { prompts, context: context ?? null };
}

function failure(error: Foreign): [string, unknown] {
  if (error instanceof Refusal) return ["returned", { refusal: error.message }];
  const isDriven = Boolean(adapterOf(target));
  const cause = isDriven && causeOf(error);
  if (cause) return ["returned", { failure: { cause, message: `${typeOf(error)}: ${error.message}` } }];
  // A framework's dozens of frames would push out all that the agent printed.
  console.error(
    String(error?.stack ?? error)
      .split("\n")
      .filter((each) => !/^\s+at /.test(each) || isOwn(each))
      .join("\n"),
  );
  return ["crash", `the ${isDriven ? "agent" : "function"} raised ${described(error)}`];
}

/** Of a failure that is no crash: the model's provider is down or refuses, or the steps ran out. */
function causeOf(error: Foreign): string | undefined {
  if (typeOf(error) === OUT_OF_STEPS) return "unfinished";
  const status = error?.statusCode ?? error?.status;
  const isTheModels = /APICallError/.test(error?.name) || (error instanceof Error && "requestID" in error);
  if (isTheModels) return !status || status >= 500 || BUSY.includes(status) ? "outage" : "provider_error";
  const inner = error?.lastError ?? error?.cause;
  return inner && causeOf(inner);
}

function described(error: Foreign): string {
  const place = ownPlaceIn(String(error?.stack));
  const text = error instanceof Error ? `${error.name}: ${error.message}` : String(error);
  const message = text.replace(` imported from ${import.meta.filename}`, "");
  return place ? `${message} (at ${place})` : message;
}

function ownPlaceIn(stack: string): string | undefined {
  const frame = stack.split("\n").find((each) => /^\s+at /.test(each) && isOwn(each));
  const [, file, row] = /([^\s(]+):(\d+):\d+\)?$/.exec(frame ?? "") ?? [];
  return file && `${basename(file)}:${row}`;
}

function isOwn(frame: string): boolean {
  return (
    /:\d+\)?$/.test(frame) &&
    !/node_modules|node:/.test(frame) &&
    !frame.includes(new URL(".", import.meta.url).pathname)
  );
}

function typeOf(value: Foreign): string {
  return value?.constructor?.name ?? String(value);
}
