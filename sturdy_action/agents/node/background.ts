/** Follows the work that a step starts, so that its calls count after the answer too. It mirrors `background.py`. */

import { createHook } from "node:async_hooks";
import { setImmediate, setTimeout } from "node:timers/promises";
import { type Channel, type Foreign, owner } from "./channel.ts";

const POLL_MS = 2;
/** Of the limit, for work of a kind that has outlasted it. A library's timer gets none. */
const SHARE_ONCE_LASTING = 0.1;

interface Work {
  /** Where a timer was set, or the type of a socket, request or process. */
  kind: string;
  isATimer: boolean;
  due: number;
}

interface Timer {
  timer: Foreign;
  set: Error;
  due: number;
}

const timers = new WeakMap<Channel, Timer[]>();
/** Such as a session that stays open. They must not cost the limit in each trial. */
const lasting = new Set<string>();

createHook({
  init(_, type, __, timer: Foreign) {
    const channel = type === "Timeout" ? owner() : undefined;
    if (channel && !channel.isOver)
      timers.get(channel)?.push({ timer, set: new Error(), due: performance.now() + timer._idleTimeout });
  },
}).enable();

/** A promise waits only on what would keep Node alive, so that is what is followed. */
export class Background {
  readonly #channel: Channel;
  readonly #placeIn: (stack: string) => string | undefined;
  /** A socket is used again from step to step, so these are only counted. */
  readonly #before = resources();

  /** `placeIn` gives the project's own line in a stack, if there is one. */
  constructor(channel: Channel, placeIn: (stack: string) => string | undefined) {
    this.#channel = channel;
    this.#placeIn = placeIn;
    timers.set(channel, []);
  }

  /** Keeps an answered step open until its work has ended, or for `limit` milliseconds. */
  async wait(limit: number): Promise<void> {
    const channel = this.#channel;
    await setImmediate(); // promises that are ready run first
    if (this.#live().length === 0) return;
    channel.tell({ event: "answered" });
    const answered = performance.now();
    const isAwaited = (work: Work) => Math.max(performance.now(), work.due) < answered + limit * this.#shareOf(work);
    while (!channel.isOver && this.#live().some(isAwaited)) await setTimeout(POLL_MS);
    if (channel.isOver) return;
    for (const { kind } of this.#live()) {
      const place = !lasting.has(kind) && this.#placeIn(kind);
      lasting.add(kind);
      if (place) channel.tell({ event: "outlasted", place });
    }
  }

  #shareOf({ kind, isATimer }: Work): number {
    if (!lasting.has(kind)) return 1;
    return isATimer && !this.#placeIn(kind) ? 0 : SHARE_ONCE_LASTING;
  }

  #live(): Work[] {
    const set = (timers.get(this.#channel) ?? []).filter(({ timer }) => !timer._destroyed && timer.hasRef());
    const grown = [...resources()].filter(([type, count]) => count > (this.#before.get(type) ?? 0));
    return [
      ...set.map(({ set, due }) => ({ kind: String(set.stack), isATimer: true, due })),
      ...grown.map(([type]) => ({ kind: type, isATimer: false, due: 0 })),
    ];
  }
}

function resources(): Map<string, number> {
  const counts = new Map<string, number>();
  for (const type of process.getActiveResourcesInfo())
    if (type !== "Timeout") counts.set(type, (counts.get(type) ?? 0) + 1);
  return counts;
}
