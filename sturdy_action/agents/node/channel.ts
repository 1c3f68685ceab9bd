/** The channel to the case. `agents/steps.py` is the other end, and defines the events. */

import { AsyncLocalStorage } from "node:async_hooks";
import { writeSync } from "node:fs";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";

/** A framework's own value, whose types we do not have. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Foreign = any;
export type Json = Record<string, Foreign>;

export const HELD = "Not run: this call waits for approval.";
export const DENIED = "Not run: the user did not approve this call.";

/** The agent cannot be tested as it is named, or with this case. */
export class Refusal extends Error {}

// A tool's function need not be async, so its answer is waited for. Only another thread can read meanwhile.
const READER = `
const { port, count } = require("node:worker_threads").workerData;
const pass = (line) => { port.postMessage(line); Atomics.add(count, 0, 1); Atomics.notify(count, 0); };
const input = new (require("node:net").Socket)({ fd: 0, writable: false });
require("node:readline").createInterface({ input }).on("line", pass).on("close", () => pass(""));
`;

/** The run is over. It has the name at which a model's client does not try again. */
export class Stop extends Error {
  override name = "AbortError";
  override message = "The test has stopped this run.";
}

/** A JSON line in, a JSON line out. */
export class Line {
  readonly #port;
  readonly #count = new Int32Array(new SharedArrayBuffer(4));
  readonly #answerAside: (question: Json[]) => Json[];

  constructor(onTurn: (turn: Json) => void, answerAside: (question: Json[]) => Json[]) {
    const { port1, port2 } = new MessageChannel();
    const workerData = { port: port2, count: this.#count };
    const options = { workerData, transferList: [port2], execArgv: ["--input-type=commonjs"] };
    new Worker(READER, { ...options, eval: true, stdout: true, stderr: true });
    this.#answerAside = answerAside;
    this.#port = port1.on("message", (line: string) => {
      const turn = this.#unlessAside(line);
      if (turn) onTurn(turn);
    });
  }

  write(message: Json): void {
    const bytes = Buffer.from(`\n${JSON.stringify({ sturdy: 1, ...message })}\n`);
    for (let written = 0; written < bytes.length;) {
      try {
        written += writeSync(1, bytes, written);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      }
    }
  }

  /** Waits for the next message. */
  read(): Json {
    for (;;) {
      const known = Atomics.load(this.#count, 0);
      const received = receiveMessageOnPort(this.#port);
      if (!received) Atomics.wait(this.#count, 0, known);
      const message = received && this.#unlessAside(received.message);
      if (message) return message;
    }
  }

  #unlessAside(line: string): Json | undefined {
    if (!line) process.exit(0);
    const message: Json = JSON.parse(line);
    if (!("aside" in message)) return message;
    this.write({ aside: this.#answerAside(message.aside) });
    return undefined;
  }
}

/** One step of one trial. */
export class Channel {
  readonly address: string;
  /** What a framework remembers, in place of its own storage. */
  readonly kept: Map<string, unknown>;
  readonly tell: (event: Json) => Json;
  readonly #case: string;
  isOver = false;
  isStopped = false;
  /** Whether it ended with an answer that stands, so that a later call is lost to it. */
  hasAnswered = false;
  /** Puts a stub's `sets` into the agent's context. */
  put: (sets: Json) => void = () => undefined;

  constructor(tell: (event: Json) => Json, turn: Json, kept: Map<string, unknown>) {
    this.tell = tell;
    this.kept = kept;
    this.address = turn.address;
    this.#case = turn.case;
  }

  close(): void {
    this.isOver = true;
    for (const event of tooLate.splice(0)) this.tell(event);
  }

  /** Refuses a call that this step's work has made after its end. It is reported when some step next ends. */
  turnAway(name: string): never {
    if (this.hasAnswered) tooLate.push({ event: "late", case: this.#case, name: String(name) });
    throw new Stop();
  }

  say(event: string, fields: Json): Json {
    const answer = this.isOver ? { stop: true } : this.tell({ event, ...fields });
    for (const sets of answer.sets ?? []) this.put(sets);
    if (!answer.stop) return answer;
    this.isStopped ||= !this.isOver;
    this.isOver = true;
    throw new Stop();
  }

  /** A stub's `value` and whether it `failed`; or a `number`, if the tool's own code may run. */
  call(name: string, given: unknown, kind: string, isChecked: boolean): Json {
    // A task that an earlier step started may still serve this one.
    const channel = this.isOver && !this.isStopped && latest ? latest : this;
    const fields = { names: [name], arguments: asJson(given), kind, is_checked: isChecked, is_late: channel !== this };
    const answer = channel.hasAnswered && kind === "tool" ? {} : channel.say("call", fields);
    return Object.keys(answer).length === 0 ? this.turnAway(name) : answer;
  }
}

const own = new AsyncLocalStorage<Channel>();
let latest: Channel | undefined;
const tooLate: Json[] = [];

/** The step that started the running code, if that is known. It may be over. */
export function owner(): Channel | undefined {
  return own.getStore();
}

/** There is none while the agent loads. */
export function current(): Channel | undefined {
  return own.getStore() ?? latest;
}

export function connected<Result>(channel: Channel, work: () => Result): Result {
  latest = channel;
  return own.run(channel, work);
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(asJson(value));
}

function asJson(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value ?? null, (_, each) => (typeof each === "bigint" ? String(each) : each)));
  } catch {
    return String(value); // it refers to itself
  }
}
