// sturdy run --function with_mastra.ts:agent

import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { lookUp, Order, pay, PROMPT, Refund } from "./shop";

export const agent = new Agent({
  id: "refunds",
  name: "Refunds",
  model: "openai/gpt-4.1-mini",
  instructions: PROMPT,
  tools: {
    lookupOrder: createTool({ id: "look-up", description: "An order's total.", inputSchema: Order, execute: lookUp }),
    issueRefund: createTool({ id: "pay", description: "Pay an order back.", inputSchema: Refund, execute: pay }),
  },
});
