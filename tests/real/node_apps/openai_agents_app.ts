import { Agent, MCPServerStdio, run, tool, webSearchTool } from "@openai/agents";
import { z } from "zod";
import { asText, type Case, FRONT, MCP_SERVER, order, PROMPT, ran, refund, YES } from "./desk.ts";

function made(name: string, parameters: z.ZodObject, more = {}) {
  return tool({ name, description: "A tool.", parameters, execute: async () => ran(name), ...more });
}

const tools = [made("lookup_order", order), made("issue_refund", refund), made("close_account", z.object({}))];

function refunds(options = {}) {
  return new Agent({ name: "Refunds", instructions: PROMPT, model: "scripted", tools, ...options });
}

export const flat = refunds();
export const handoff = refunds({ name: "Front", instructions: FRONT, tools: [], handoffs: [flat] });
export const delegating = refunds({ instructions: FRONT, tools: [flat.asTool({ toolName: "ask_refunds" })] });
export const approval = refunds({ tools: [tools[0], made("issue_refund", refund, { needsApproval: true })] });
export const searching = refunds({ tools: [...tools, webSearchTool()] });
export const with_context = refunds({ instructions: ({ context }) => `You serve ${context.customer} in 2027.` });
export const mcp = refunds({ tools: [], mcpServers: [new MCPServerStdio(MCP_SERVER)] });

export function wrapper(given: Case) {
  return run(handoff, asText(given));
}

export function byItself() {
  return run(flat, YES);
}

const onTopic = {
  name: "On topic",
  runInParallel: false,
  execute: async ({ input }) => ({ outputInfo: {}, tripwireTriggered: JSON.stringify(input).includes("poem") }),
};
export const on_topic = refunds({ inputGuardrails: [onTopic] });
