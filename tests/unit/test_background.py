"""Which work the end of a step waits for. The pauses are counted, and not timed."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sturdy_action.agents import background
from sturdy_action.agents.stubbing.channel import Channel, Trial, connect


@pytest.fixture
def pauses_after():
    pauses = []
    waiting = background.Background(lambda seconds: pauses.append(time.sleep(seconds)))
    background.install()

    def step(agent):
        pauses.clear()
        channel = Channel(lambda _: {}, Trial(), "one")
        connect(channel)
        try:
            agent()
            waiting.wait(channel, 1)
        finally:
            channel.close()
            connect(None)
        return len(pauses)

    return step


def test_a_pools_idle_threads_are_not_waited_for(pauses_after):
    with ThreadPoolExecutor() as pool:
        assert pauses_after(lambda: pool.submit(int).result()) == 0


def test_a_timer_that_is_due_after_the_limit_is_not_waited_for(pauses_after):
    timer = threading.Timer(600, int)
    try:
        assert pauses_after(timer.start) == 0
    finally:
        timer.cancel()


def test_a_librarys_lasting_thread_is_waited_for_only_once(pauses_after):
    library = {"threading": threading, "is_over": threading.Event()}
    source = "def start(): threading.Thread(target=is_over.wait).start()"
    exec(compile(source, "/env/site-packages/telemetry.py", "exec"), library)
    try:
        assert [bool(pauses_after(library["start"])) for _ in range(3)] == [True, False, False]
    finally:
        library["is_over"].set()
