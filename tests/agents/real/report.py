"""Usage: report.py LOG.jsonl. What reached the model, request by request; exits 1 on a fault."""

import json
import re
import sys
from pathlib import Path

SIGNS = {
    "start context": "CANARY-START",
    "governing memory": "CANARY-PATH",
    "tools": "diff_memories",
}
turns, seen = [], set()
for request in map(json.loads, Path(sys.argv[1]).read_text().splitlines()):
    if request["turn"]:
        text = json.dumps(request["body"])
        found = {name for name, sign in SIGNS.items() if sign in text}
        changes = [f"+{name}" for name in sorted(found - seen)] + [
            f"-{name}" for name in sorted(seen - found)
        ]
        reply = (request["reply"] or [None])[0] or "answer"
        print(f"{len(turns):2} {', '.join(changes) or '.'}  => {reply}")
        is_edit = re.search(r"old_?string|old_str|apply_patch", json.dumps(request["reply"]), re.I)
        turns.append((seen := found, is_edit))
checks = {
    "start context in the first request": turns and "start context" in turns[0][0],
    "governing memory seen before the edit": "governing memory"
    in next((found for found, is_edit in turns if is_edit), ()),
    "tools offered": any("tools" in found for found, _ in turns),
}
print("; ".join(f"{'ok' if passed else 'FAILED'}: {name}" for name, passed in checks.items()))
sys.exit(not all(checks.values()))
