/** The functions through which each framework is given its tools. Each is wrapped as its file loads. */

import type { LoadFnOutput } from "node:module";
import type { Foreign } from "./channel.ts";

export type Seam = "generate" | "tool" | "run" | "handoffs" | "mastraTool" | "mastraMemory" | "mcpList" | "mcpCall";

const SEAMS: [file: RegExp, functions: string, methods: string, seam: Seam][] = [
  [/\/ai\/dist\//, "generateText|streamText|streamTextLowMemory", "", "generate"],
  [/\/@openai\/agents-core\/dist\/tool\./, "tool", "", "tool"],
  [/\/@openai\/agents-core\/dist\/run\./, "run", "", "run"],
  [/\/@openai\/agents-core\/dist\/agent\./, "", "getEnabledHandoffs", "handoffs"],
  [/\/@mastra\/core\/dist\//, "makeCoreTool|makeCoreToolV5", "", "mastraTool"],
  [/\/@mastra\/core\/dist\//, "", "getMemory", "mastraMemory"],
  [/\/@modelcontextprotocol\/(sdk|client)\/dist\//, "", "listTools", "mcpList"],
  [/\/@modelcontextprotocol\/(sdk|client)\/dist\//, "", "callTool", "mcpCall"],
];

export function withSeams(url: string, loaded: LoadFnOutput): LoadFnOutput {
  const seams = SEAMS.filter(([file]) => file.test(url));
  if (seams.length === 0 || !loaded.source || loaded.format === "json") return loaded;
  let source = typeof loaded.source === "string" ? loaded.source : new TextDecoder().decode(loaded.source);
  for (const [, functions, methods, seam] of seams) {
    const through = (original: string) => `(...given){return __sturdy.seams.${seam}(${original},...given)}`;
    source = functions
      ? source.replace(
          new RegExp(`^(export |)(async |)function (${functions})\\(`, "gm"),
          `$1function $3${through("$3$$")} $2function $3$$(`,
        )
      : source.replace(
          new RegExp(`^(\\s+)async (${methods})\\(`, "gm"),
          `$1async $2${through("this.$2$$.bind(this)")} async $2$$(`,
        );
  }
  return { ...loaded, source };
}

/** From the project, whose copy of a framework has made the agent. */
export async function imported(name: string): Promise<Foreign> {
  return import(name);
}

/** By its methods, since a project may have several copies of a package. */
export function frameworkOf(agent: unknown): "vercel" | "mastra" | "openAi" | undefined {
  if (typeof agent !== "object" || !agent) return undefined;
  if ("listAgents" in agent && "generate" in agent) return "mastra";
  if ("version" in agent && agent.version === "agent-v1") return "vercel";
  return "getAllTools" in agent && "handoffs" in agent ? "openAi" : undefined;
}

/** Whether it is a framework's own function that runs an agent. */
export function runsAnAgent(value: unknown): boolean {
  return typeof value === "function" && /^[^{]*\{return __sturdy\.seams\.(generate|run)\(/.test(String(value));
}
