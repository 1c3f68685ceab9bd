"""An MCP server on no SDK, which may break its rules: `plain_server.py SCRIPT [WORD...]`.

The script is JSON. `pages` has each `tools/list` result by its cursor, and `start` for the first. A method's name may
hold `dies`, `hangs` or an error's code. `modern` has it answer `server/discover`.
"""

import json
import os
import sys
import time

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
DISCOVERED = {**MODERN, "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}


def answer(script, message):
    method = message["method"]
    manner = script.get(method)
    if manner == "dies":
        sys.exit(f"No {method} here. {os.environ.get('LAST_WORDS', '')}")
    if manner == "hangs":
        time.sleep(600)
    result = {"initialize": HELLO, "server/discover": script.get("modern") and DISCOVERED}.get(method)
    if method == "tools/list":
        page = script["pages"].get(message.get("params", {}).get("cursor", "start"))
        result, manner = page and {**MODERN, **page}, manner or (None if page else -32602)
    outcome = {"error": {"code": manner or -32601, "message": "No"}} if manner or not result else {"result": result}
    return {"jsonrpc": "2.0", "id": message["id"], **outcome}


if __name__ == "__main__":
    with open(f"started-{os.getpid()}.json", "w") as file:
        json.dump({"words": sys.argv[2:], "environ": dict(os.environ)}, file)
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            print(json.dumps(answer(json.loads(sys.argv[1]), request)), flush=True)
