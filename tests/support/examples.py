"""Runs the examples in the docs. As a script, it writes their output into the pages."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.project import BIN, SOURCE, Project

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/**/*.md"))]
CENTS, INLINE, QUEUE = 20260112101500, 20260120143000, 20260203110000
# A new decision's id is the time, so the docs show these in its place, in this order.
SHOWN_IDS = ["20260314093000", "20260402141500", "20260519110000", "20260623160000"]
ENVIRONMENT = {
    **{f"GIT_{who}_NAME": "Ada Example" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "ada@example.com" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_DATE": "2026-03-14T09:30:00Z" for who in ("AUTHOR", "COMMITTER")},
}
EXAMPLE = re.compile(r"(?ms)^```console\n(.*?)^```|^```python\n(.*?)^```\n\n```output\n.*?^```")
# A command goes on after a line that ends in a backslash, a pipe or a comma.
COMMAND = re.compile(r"(?m)^\$ ((?:.*[\\|,]\n)*.*)")


def make_shop(root, *, with_decisions):
    shop = Project(root)
    shop.put("src/billing/invoice.py", "amount = 0\n")
    shop.put("src/billing/webhooks.py", "queue = []\n")
    shop.put("src/web/server.ts", "export const port = process.env.PORT\n")
    shop.git("init", "-q", "-b", "main")
    shop.commit(env=ENVIRONMENT)
    if with_decisions:
        shop.engram("init")
        billing = {"topics": ["billing"], "paths": ["src/billing/**"], "author": "Ada Example"}
        for memory_id, title, body, fields in [
            (CENTS, "Keep money as integer cents", "Floats lose cents.", {"forbid": ["float("]}),
            (INLINE, "Send webhooks inline", "It is simple, and the volume is low.", {}),
            (QUEUE, "Retry webhooks from a queue", WHY_A_QUEUE, {"supersedes": [INLINE]}),
        ]:
            slug = title.lower().replace(" ", "-")
            shop.write(memory_id, title, body, slug, **billing, **fields)
        shop.git("add", "-A")
        shop.git("commit", "-qm", "Record our first decisions", env=ENVIRONMENT)
    return shop


WHY_A_QUEUE = """**Decision:** Failed webhooks go to a queue, and are retried with backoff.

**Why:** Inline retries lost events on deploys.

**Rejected:** A cron sweep, which adds minutes of delay."""


def add_undocumented_history(shop):
    """Give `import` and `suggest` something to find."""
    record = "# 1. Use Postgres\n\n## Decision\n\nOrders are kept in a Postgres database.\n"
    shop.put("docs/adr/0001-use-postgres.md", record)
    shop.put("src/db/orders.py", "# ADR-1 says why this is SQL.\n")
    why = "We chose polling instead of websockets, because the proxy drops idle connections."
    shop.put("docs/design.md", f"# Design\n\n## Live updates\n\n{why}\n")
    shop.commit(env=ENVIRONMENT)


class Terminal:
    """Runs commands in the shop, and replaces what would differ from run to run."""

    def __init__(self, shop):
        self.shop, self.shown_ids = shop, {}
        self.started = time.strftime("%Y%m%d%H%M%S", time.gmtime())

    def run(self, *command):
        for real, shown in self.shown_ids.items():
            command = [word.replace(shown, real) for word in command]
        environment = {**os.environ, **ENVIRONMENT, "PATH": f"{BIN}:{os.environ['PATH']}"}
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        done = subprocess.run(command, cwd=self.shop.root, env=environment, **pipes, timeout=100)
        output = done.stdout.decode()
        assert done.returncode == 0 or re.search("commit refused|: error: ", output), output
        for file in sorted(self.shop.folder.glob("2*")):
            if file.name > self.started and file.name[:14] not in self.shown_ids:
                self.shown_ids[file.name[:14]] = SHOWN_IDS[len(self.shown_ids)]
        for real, shown in self.shown_ids.items():
            output = output.replace(real, shown)
        output = re.sub(r"\b(?=\d*[a-f]|\d{10}  )[0-9a-f]{10}\b", "3f2a9c1d7e", output)
        output = re.sub(r"pid \d+, \w+", "pid 4021, events", output)
        return output.replace(str(self.shop.root.parent), "/home/ada")

    def rerun(self, example):
        session, script = example.groups()
        if script:
            return (
                f"```python\n{script}```\n\n```output\n{self.run(sys.executable, '-c', script)}```"
            )
        steps = (f"$ {line}\n{self.run('sh', '-c', line)}" for line in COMMAND.findall(session))
        return f"```console\n{''.join(steps)}```"


def with_real_output(page, folder):
    """Return the page's text, with each example followed by what it prints today."""
    is_a_first_try = page.name in ("README.md", "quick-start.md")
    shop = make_shop(Path(folder).resolve() / "shop", with_decisions=not is_a_first_try)
    if page.name == "filling.md":
        add_undocumented_history(shop)
    return EXAMPLE.sub(Terminal(shop).rerun, page.read_text("utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        with tempfile.TemporaryDirectory() as folder:
            page.write_text(with_real_output(page, folder), "utf-8")
