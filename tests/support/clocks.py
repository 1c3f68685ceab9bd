"""An agent that reads the clock in every way, and what it must then see."""

import json

from .cases import case
from .refunds import desk, outcome

AGENT = """\
import dataclasses, email.utils, json, threading, time
from datetime import date, datetime, timezone

AT_IMPORT = datetime.now().isoformat()

@dataclasses.dataclass
class Stamped:
    at: datetime = dataclasses.field(default_factory=datetime.now)

def answer(case):
    started, in_a_thread = time.time(), []
    while time.time() < started + 0.02:
        pass
    thread = threading.Thread(target=lambda: in_a_thread.append(datetime.now()))
    thread.start(), thread.join()
    local = [AT_IMPORT, datetime.now(), datetime.today(), Stamped().at, *in_a_thread, time.strftime("%Y-%m-%dT%X")]
    seen = {
        "local": sorted({each if isinstance(each, str) else each.isoformat() for each in local}),
        "day": str(date.today()),
        "zone": [time.strftime("%z"), time.localtime(None).tm_gmtoff],
        "utc": [str(datetime.now(timezone.utc))[:19], str(datetime.utcnow()), time.strftime("%F %X", time.gmtime())],
        "aware": datetime.now().astimezone().isoformat(),
        "running": str(datetime.fromtimestamp(time.time()))[:16],
        "types": type(datetime.now()) is type(datetime.min) and type(date.today()) is type(date.min),
        "library": email.utils.formatdate(),
    }
    return "Saw " + json.dumps(seen)
"""
NOWS = {"east": "2041-03-01T00:30:00+05:30", "utc": "2042-07-09"}


def with_clocks(project):
    cases = [case(name, outcome(), now=now) for name, now in NOWS.items()]
    return project.write("agent.py", AGENT).write("cases/desk.json", desk(*cases, case("real", outcome())))


def seen_by_case(done):
    replies = {each["id"]: each["trials"][0]["reply"]["turns"][-1]["text"] for each in done.results["cases"]}
    return {name: json.loads(text[4:]) for name, text in replies.items()}


def check_clocks(done):
    assert done.code == 0, done.out + done.err
    seen = seen_by_case(done)
    assert not any(" 204" in each.pop("library") for each in seen.values())
    assert seen["east"] == {
        "local": ["2041-03-01T00:30:00"],
        "day": "2041-03-01",
        "zone": ["+0530", 19800],
        "utc": ["2041-02-28 19:00:00"] * 3,
        "aware": NOWS["east"],
        "running": "2041-03-01 00:30",
        "types": True,
    }
    assert seen["utc"]["local"] == ["2042-07-09T00:00:00"]
    assert seen["real"]["day"] < "2041"
