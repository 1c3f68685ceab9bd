import { writeFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "desk", version: "1" });
const schemas = { lookup_order: { order: z.string() }, issue_refund: { order: z.string(), amount: z.number() } };
for (const [name, inputSchema] of Object.entries(schemas)) {
  server.registerTool(name, { inputSchema }, () => {
    writeFileSync(`${name}.ran`, "");
    return { content: [{ type: "text", text: "It came to 7.25" }] };
  });
}
await server.connect(new StdioServerTransport());
