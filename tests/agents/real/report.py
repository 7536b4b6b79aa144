"""Usage: report.py CASE LOG.jsonl. Prints what each request held, and exits 1 on a fault."""

import json
import sys
from itertools import pairwise
from pathlib import Path

SIGNS = {
    "index": "CANARY-START",
    "decision": "CANARY-PATH",
    "tools": "diff_memories",
    "violation": "`forever` is forbidden",
}
AT_THE_END = {
    "three-edits": {"pay.py": "RETRIES = 3", "a.py": "new", "b.py": "new", "c.py": "new"},
    "sub-agent": {"pay.py": "RETRIES = 3", "a.py": "new"},
}

case, log = sys.argv[1:]
turns = [each for each in map(json.loads, Path(log).read_text().splitlines()) if each["turn"]]
for number, turn in enumerate(turns):
    turn["has"] = [name for name, sign in SIGNS.items() if sign in json.dumps(turn["body"])]
    calls = ", ".join(tool for tool, _ in turn["reply"]) or "answer"
    print(f"{number:2} has {', '.join(turn['has']) or 'nothing'} => {calls}")

files = {name: text.strip() for name, text in turns[-1]["files"].items()}
checks = {
    "index in the first request": "index" in turns[0]["has"],
    "decision in the last request": "decision" in turns[-1]["has"],
    "every retry went through": files == AT_THE_END.get(case, {"pay.py": "RETRIES = 5"}),
}
if not case.endswith("-command"):
    editing = [turn for turn, later in pairwise(turns) if turn["files"] != later["files"]]
    checks["decision read before each edit"] = all("decision" in turn["has"] for turn in editing)
if case.startswith("forbidden-"):
    checks["the model was told of the violation"] = "violation" in turns[-1]["has"]
if case == "forbidden-edit":
    checks["it never reached a file"] = "forever" not in str([turn["files"] for turn in turns])
if case == "usual":
    checks["tools offered"] = any("tools" in turn["has"] for turn in turns)
if case == "sub-agent":
    checks["the sub-agent got both"] = {"index", "decision"} <= {*turns[2]["has"]}
print("; ".join(f"{'ok' if passed else 'FAILED'}: {name}" for name, passed in checks.items()))
sys.exit(not all(checks.values()))
