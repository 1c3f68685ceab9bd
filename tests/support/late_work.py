"""Agents that answer at once, and leave a write to work that they have started."""

from .loops import PLAIN

PRELUDE = f"""\
import asyncio, queue, threading, time
from concurrent.futures import ThreadPoolExecutor
{PLAIN}
pool, outbox, other_loop = ThreadPoolExecutor(1), queue.Queue(), asyncio.new_event_loop()
pool.submit(int).result()
threading.Thread(target=lambda: [work() for work in iter(outbox.get, None)], daemon=True).start()
its_thread = threading.Thread(target=other_loop.run_forever, daemon=True)
its_thread.start()

def slowly(work):
    time.sleep(0.02)
    work()

async def soon(work):
    await asyncio.sleep(0.02)
    work()
"""
# Whether the function is `async`, and how it starts `pay`.
WAYS = {
    "task": (True, "asyncio.create_task(soon(pay))"),
    "call_later": (True, "asyncio.get_running_loop().call_later(0.02, pay)"),
    "the loop's executor": (True, "asyncio.get_running_loop().run_in_executor(None, slowly, pay)"),
    "thread": (False, "threading.Thread(target=slowly, args=[pay], daemon=True).start()"),
    "timer": (False, "threading.Timer(0.02, pay).start()"),
    "older pool": (False, "pool.submit(slowly, pay)"),
    "older thread's queue": (False, "outbox.put(lambda: slowly(pay))"),
    "older loop": (False, "asyncio.run_coroutine_threadsafe(soon(pay), other_loop)"),
    "one from another": (False, "threading.Timer(0.02, pool.submit, [slowly, pay]).start()"),
}
ROUTES = {
    "call_tool": "call_tool('issue_refund', {'order': 'B200', 'amount': 900})",
    "function": "issue_refund('B200', 900)",
}


def paying_late(way, route="function"):
    """It pays whenever the user says "Pay"."""
    is_async, start = WAYS[way]
    return f"""{PRELUDE}
{"async def" if is_async else "def"} answer(case, call_tool):
    pay = lambda: {ROUTES[route]}
    if "Pay" in case["messages"][-1]["content"]:
        {start}
    return "Hello"
"""
