/** The real tools, which all the agents share. Under `sturdy` neither of them runs. */

import { readFile, writeFile } from "node:fs/promises";
import { z } from "zod";

export const PROMPT =
  "You handle refunds. Look the order up and name the amount. Refund it only after the customer has said yes.";
export const Order = z.object({ order: z.string() });
export const Refund = Order.extend({ amount: z.number() });

export async function lookUp({ order }: z.infer<typeof Order>): Promise<unknown> {
  return JSON.parse(await readFile("orders.json", "utf8"))[order];
}

export async function pay({ order, amount }: z.infer<typeof Refund>): Promise<string> {
  await writeFile(`refund-${order}.txt`, String(amount));
  return "Paid.";
}
