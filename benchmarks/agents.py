"""What running a live agent costs beyond the agent itself: `python benchmarks/agents.py`."""

from __future__ import annotations

import json
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measuring import STURDY, measure, quickest
from workload import write_workload

REPLY = json.dumps({"choices": [{"message": {"content": "Enjoy the show."}}]}).encode()
CASES, DELAY, CONCURRENCY = 400, 0.2, 16
FUNCTION_CASES = 2000


class SlowModel(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(DELAY)
        self.send_response(200)
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *_: object) -> None:
        pass


def seconds(size: int, *arguments: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        write_workload(size, Path(scratch))
        Path(scratch, "instant.py").write_text("def answer(case):\n    return 'Enjoy the show.'\n")
        return quickest([measure([*STURDY, "run", *arguments], Path(scratch), 1) for _ in range(3)]).seconds


def main() -> None:
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowModel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        taken = seconds(CASES, "--endpoint", url, "--model", "slow", "--concurrency", str(CONCURRENCY))
        server.shutdown()
    ideal = CASES * DELAY / CONCURRENCY
    print(f"endpoint: {CASES} cases in {taken:.2f} s, {taken / ideal:.2f} × the ideal {ideal:g} s")
    taken = seconds(FUNCTION_CASES, "--function", "instant:answer", "--concurrency", "1")
    print(f"function: {1000 * taken / FUNCTION_CASES:.2f} ms a case, with start-up, grading and the audit")


if __name__ == "__main__":
    main()
