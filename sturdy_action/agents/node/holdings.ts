/** Notices what the agent comes to hold that may be secret, as `observers/holdings.py` does. */

import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import type { Json } from "./channel.ts";
import { before, pathOf } from "./reads.ts";

export class Holdings {
  readonly #tell: (holding: Json) => void;
  readonly #told: Record<string, string | undefined> = {};

  constructor(files: string, tell: (holding: Json) => void) {
    this.#tell = tell;
    const wanted = new RegExp(files, "i");
    for (const owner of [fs, fs.promises]) {
      before(owner, ["readFile", "open", "createReadStream"], (given) => {
        const file = pathOf(given, "");
        if (file && wanted.test(file)) tell({ file });
      });
    }
    syncBuiltinESMExports();
  }

  /** Node has no event for a variable that is set, so this is called before anything is printed or sent. */
  look(): void {
    const changed = Object.entries(process.env).filter(([name, value]) => this.#told[name] !== value);
    if (changed.length === 0) return;
    const variables = Object.fromEntries(changed);
    Object.assign(this.#told, variables);
    this.#tell({ variables });
  }
}
