import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";
import { asText, type Case, FRONT, order, PROMPT, ran, refund, YES } from "./desk.ts";

function made(id: string, inputSchema: z.ZodType, more = {}) {
  return createTool({ id, description: "A tool.", inputSchema, execute: async () => ran(id), ...more });
}

const tools = {
  lookup_order: made("lookup_order", order),
  issue_refund: made("issue_refund", refund),
  close_account: made("close_account", z.object({})),
};

function refunds(options = {}) {
  return new Agent({
    id: "refunds",
    name: "Refunds",
    instructions: PROMPT,
    model: "openai/gpt-4.1",
    tools,
    ...options,
  });
}

export const flat = refunds();
export const delegating = refunds({ id: "front", instructions: FRONT, tools: {}, agents: { refunds: flat } });
export const approval = refunds({
  tools: { ...tools, issue_refund: made("issue_refund", refund, { requireApproval: true }) },
});
export const with_context = refunds({
  instructions: ({ requestContext }) => `You serve ${requestContext.get("customer")} in 2027.`,
});

export async function with_a_memory() {
  const { Memory } = await import("@mastra/memory");
  const memory = new Memory({ options: { workingMemory: { enabled: true } } });
  return refunds({ memory, defaultOptions: { memory: { thread: "always-the-same", resource: "user" } } });
}

export function wrapper(given: Case) {
  return flat.generate(asText(given));
}

export function byItself() {
  return flat.generate(YES);
}

const onTopic = {
  id: "on-topic",
  processInput: ({ messages, abort }) => (JSON.stringify(messages).includes("poem") ? abort("Off topic") : messages),
};
export const on_topic = refunds({ inputProcessors: [onTopic] });
