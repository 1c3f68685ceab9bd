import mcp.server
from desk import TOOLS

server = (getattr(mcp.server, "MCPServer", None) or mcp.server.FastMCP)("desk")
for each in TOOLS:
    server.add_tool(each)
server.run()
