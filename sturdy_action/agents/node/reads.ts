/** Notices each file that the agent imports, opens or looks for. */

import childProcess from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { basename, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type threads from "node:worker_threads";
import type { Foreign } from "./channel.ts";

/** Stands for every file: nobody can see what another process or thread reads. */
const EVERYTHING = "**";
/** Libraries start these to learn about the machine. */
const PROBES = /^(uname|lsb_release|ldconfig|ldd|getconf|file|git)( |$)/;
const READS = ["readFile", "open", "createReadStream", "exists", "access", "stat", "lstat", "readlink"];
const LISTS = ["readdir", "opendir"];
const STARTS = ["spawn", "exec", "execFile", "fork"];

export class Reads {
  readonly #root: string;
  readonly #seen = new Set<string>();
  readonly #new: string[] = [];

  /** Only what lies below `root` counts. */
  constructor(root: string) {
    this.#root = fs.realpathSync(root) + sep;
  }

  install(): void {
    for (const owner of [fs, fs.promises]) {
      before(owner, READS, (path, flags) => (/^[wa]x?$/.test(flags) ? this.#ignore(path) : this.note(path)));
      before(owner, LISTS, (path, options) => (options?.recursive ? this.#add(EVERYTHING) : this.note(path, "*")));
      before(owner, ["glob"], () => this.#add(EVERYTHING));
      before(owner, ["writeFile"], (path) => this.#ignore(path));
    }
    before(process, ["loadEnvFile"], (path) => this.note(path ?? ".env"));
    before(childProcess, STARTS, (program) => PROBES.test(basename(String(program))) || this.#add(EVERYTHING));
    process.on("worker", (thread: threads.Worker) => thread.threadId > 1 && this.#add(EVERYTHING));
    syncBuiltinESMExports();
  }

  /** The paths since the last call. One that ends in `/*` is a folder whose names were listed. */
  news(): string[] {
    return this.#new.splice(0);
  }

  note(given: unknown, last = ""): void {
    const path = pathOf(given, last);
    if (!path?.startsWith(this.#root) || /[/\\]node_modules([/\\]|$)/.test(path) || this.#seen.has(path)) return;
    this.#add(path);
    try {
      this.note(fs.realpathSync.native(path)); // both ends of a link count: it may be pointed elsewhere
    } catch {
      // It is not there, which is worth knowing too.
    }
  }

  /** What the agent reads back from such a file is its own output. */
  #ignore(given: unknown): void {
    this.#seen.add(pathOf(given, "") ?? "");
  }

  #add(path: string): void {
    if (!this.#seen.has(path)) this.#new.push(path);
    this.#seen.add(path);
  }
}

export function pathOf(given: unknown, last: string): string | undefined {
  if (given instanceof URL) return given.protocol === "file:" ? resolve(fileURLToPath(given), last) : undefined;
  return typeof given === "string" || Buffer.isBuffer(given) ? resolve(String(given), last) : undefined;
}

/** Listens to each of these functions that the owner has, and to its `Sync` twin. */
export function before(owner: Foreign, names: string[], listen: (...given: Foreign[]) => unknown): void {
  for (const name of names.flatMap((each) => [each, `${each}Sync`]).filter((each) => each in owner)) {
    owner[name] = new Proxy(owner[name], {
      apply(original, self, given) {
        listen(...given);
        return Reflect.apply(original, self, given);
      },
    });
  }
}
