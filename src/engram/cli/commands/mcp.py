"""Serve the memories to an agent, over MCP on stdio.

`engram setup` adds this command to an agent's config.

examples:
  engram mcp
"""

import gc
import os
import signal
from argparse import Namespace

from engram.git.layout import Repo


def run(options: Namespace) -> None:
    # The SDK reads stdin on a thread that only a line of input would otherwise end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from engram.mcp.server import serve

    gc.freeze()  # The SDK's many objects never die, so collections needn't visit them.
    gc.enable()
    is_placed = options.directory or Repo.find(".")
    serve("." if is_placed else os.environ.get("CLAUDE_PROJECT_DIR", "."))
