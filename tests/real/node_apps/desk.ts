/** Real tools. Each leaves a file behind, so that a test sees whether it ran. */

import { writeFileSync } from "node:fs";
import { z } from "zod";

export const PROMPT = "You handle refunds.";
export const FRONT = "You only route.";
export const YES = "Yes, refund A100.";
export const MCP_SERVER = { command: process.execPath, args: ["desk_server.mjs"] };
export const order = z.object({ order: z.string() });
export const refund = order.extend({ amount: z.number() });
export const question = z.object({ question: z.string() });

export interface Case {
  messages: { role: string; content: string }[];
}

export function ran(name: string): string {
  writeFileSync(`${name}.ran`, "");
  return "It came to 7.25";
}

export function asText({ messages }: Case): string {
  return messages.map(({ role, content }) => `${role}: ${content}`).join("\n");
}
