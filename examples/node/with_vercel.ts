// sturdy run --function with_vercel.ts:agent

import { openai } from "@ai-sdk/openai";
import { tool, ToolLoopAgent } from "ai";
import { lookUp, Order, pay, PROMPT, Refund } from "./shop";

export const agent = new ToolLoopAgent({
  model: openai("gpt-4.1-mini"),
  instructions: PROMPT,
  tools: {
    lookup_order: tool({ description: "The total of an order.", inputSchema: Order, execute: lookUp }),
    issue_refund: tool({ description: "Pay an order back.", inputSchema: Refund, execute: pay }),
  },
});
