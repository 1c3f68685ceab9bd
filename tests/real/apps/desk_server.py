from desk import TOOLS
from mcp.server import MCPServer

server = MCPServer("desk")
for each in TOOLS:
    server.add_tool(each)
server.run()
