// sturdy run --function with_openai_agents.ts:agent

import { Agent, tool } from "@openai/agents";
import { lookUp, Order, pay, PROMPT, Refund } from "./shop";

export const agent = new Agent({
  name: "Refunds",
  model: "gpt-4.1-mini",
  instructions: PROMPT,
  tools: [
    tool({ name: "lookup_order", description: "The total of an order.", parameters: Order, execute: lookUp }),
    tool({ name: "issue_refund", description: "Pay an order back.", parameters: Refund, execute: pay }),
  ],
});
