import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool, ToolLoopAgent } from "ai";
import { z } from "zod";
import { asText, Case, FRONT, MCP_SERVER, order, PROMPT, question, ran, refund, YES } from "./desk.ts";

const model = openai("scripted");
// Made in a loop, so that no function has a tool's name.
const tools = Object.fromEntries(
  Object.entries({ lookup_order: order, issue_refund: refund, close_account: z.object({}) }).map(([name, schema]) => [
    name,
    tool({ description: "A tool.", inputSchema: schema, execute: async () => ran(name) }),
  ]),
);

function refunds(options = {}) {
  return new ToolLoopAgent({ model, instructions: PROMPT, tools, ...options });
}

export const flat = refunds();
export const approval = refunds({ tools: { ...tools, issue_refund: { ...tools.issue_refund, needsApproval: true } } });
export const searching = refunds({ tools: { ...tools, web_search: openai.tools.webSearch() } });
export const with_context = refunds({
  callOptionsSchema: z.object({ customer: z.string() }),
  prepareCall: ({ options, ...rest }) => ({ ...rest, instructions: `You serve ${options.customer} in 2027.` }),
});

export const delegating = refunds({
  instructions: FRONT,
  tools: {
    ask_refunds: tool({
      inputSchema: question,
      execute: async ({ question }) => (await flat.generate({ prompt: question })).text,
    }),
  },
});

export const impure = refunds({
  instructions: FRONT,
  tools: {
    ask_refunds: tool({
      inputSchema: question,
      async execute({ question }) {
        ran("ask_refunds");
        return (await flat.generate({ prompt: question })).text;
      },
    }),
  },
});

export async function mcp() {
  const { createMCPClient } = await import("@ai-sdk/mcp");
  const { Experimental_StdioMCPTransport: Transport } = await import("@ai-sdk/mcp/mcp-stdio");
  return refunds({ tools: await (await createMCPClient({ transport: new Transport(MCP_SERVER) })).tools() });
}

export function wrapper(given: Case) {
  return generateText({ model, system: PROMPT, prompt: asText(given), tools, stopWhen: stepCountIs(5) });
}

export function streaming(given: Case) {
  return streamText({ model: openai.chat("scripted"), prompt: asText(given), tools, stopWhen: stepCountIs(5) });
}

// It hands on to the tool of the same name.
export const namesake = refunds({
  tools: {
    issue_refund: tool({
      inputSchema: refund,
      execute: async () => (await flat.generate({ prompt: YES })).text,
    }),
  },
});

export const approval_by_a_table = refunds({
  toolApproval: { issue_refund: async (input: object) => String(input && "user-approval") },
});

const pay = Object.freeze(tool({ inputSchema: refund, execute: async () => ran("issue_refund") }));
const earlyTools = { issue_refund: pay };

export async function before_any_model(given: Case) {
  await earlyTools.issue_refund.execute({ order: "A100", amount: 42.5 });
  return asText(given);
}

export function byItself() {
  return flat.generate({ prompt: YES });
}
