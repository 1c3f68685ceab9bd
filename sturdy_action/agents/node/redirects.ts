/** Sends the agent's requests for a model to the relay, from inside `fetch`. It mirrors `observers/redirects.py`. */

import { ChildProcess } from "node:child_process";
import { current, type Foreign, Stop } from "./channel.ts";

export interface RelayPlan {
  /** For what the agent asks while it loads. */
  address: string;
  upstreams: string[];
  /** For each variable that may be turned to the relay, the end of its new value. */
  variables: Record<string, string>;
}

const UNSENT_HEADER = "X-Sturdy-Unsent";
const A_MODELS_ROUTE =
  /\/(chat\/completions|completions|responses|messages|embeddings|embed|moderations|rerank|chat|generate)\/?$/;
/** These name the model in the path. */
const A_NAMED_MODELS_ROUTE = /\/(models\/[^/]+:\w+|deployments\/[^/]+\/(chat\/completions|embeddings))$/;

export function redirect(plan: RelayPlan): void {
  const address = () => current()?.address ?? plan.address;
  // The upstreams that each trial has shown.
  const shown = new Map<string, string[]>();

  function relayed(url: URL, body: unknown): string | undefined {
    if (!/^https?:$/.test(url.protocol) || address().startsWith(`${url.origin}/`)) return undefined;
    const upstreams = shown.get(address()) ?? plan.upstreams.map((each) => `${each}/`);
    if (!upstreams.some((each) => (url.origin + url.pathname).startsWith(each))) {
      const route = A_NAMED_MODELS_ROUTE.exec(url.pathname) ?? (namesAModel(body) && A_MODELS_ROUTE.exec(url.pathname));
      if (!route) return undefined;
      shown.set(address(), [...upstreams, `${url.origin}${url.pathname.slice(0, route.index)}/`]);
    }
    return `${address()}/${url.origin.replace("://", "/")}${url.pathname}${url.search}`;
  }

  const send = globalThis.fetch;
  globalThis.fetch = async (input, init) => {
    if (current()?.isStopped) throw new Stop();
    // A dispatcher is the code's own proxy, and the relay would go past it.
    if (init?.dispatcher) return send(input, init);
    const request = input instanceof Request ? new Request(input, init) : undefined;
    const body = request?.method === "POST" ? await request.clone().text() : init?.body;
    const url = relayed(new URL(request?.url ?? String(input)), body);
    if (url) {
      const response = await send(url, request?.clone() ?? init);
      if (!response.headers.has(UNSENT_HEADER)) return response;
      await response.body?.cancel();
    }
    return request ? send(request) : send(input, init);
  };

  // A program that the agent starts is pointed at the relay as a command is.
  const original = { ...process.env };
  const child: Foreign = ChildProcess.prototype;
  const { spawn } = child;
  child.spawn = function (options: { envPairs: string[] }): unknown {
    for (const [name, tail] of Object.entries(plan.variables)) {
      const own = options.envPairs.find((pair) => pair.startsWith(`${name}=`));
      if (own?.slice(name.length + 1) !== original[name]) continue;
      options.envPairs = [...options.envPairs.filter((pair) => pair !== own), `${name}=${address()}${tail}`];
    }
    return spawn.call(this, options);
  };
}

/** Many services have a route such as `/messages`. */
function namesAModel(body: unknown): boolean {
  try {
    return "model" in JSON.parse(String(body));
  } catch {
    return false;
  }
}
