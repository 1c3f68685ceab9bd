"""Stands in for a judge: it gives the stored answer to each criterion."""

import json
import sys
from pathlib import Path

print(json.loads(Path("answers.json").read_text())[json.load(sys.stdin)["criterion"]])
