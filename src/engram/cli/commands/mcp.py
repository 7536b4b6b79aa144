"""Serve the decisions over MCP, on stdio.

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
    # Let Ctrl-C kill the process. The SDK reads stdin on a thread that would otherwise keep it
    # alive until the next line of input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from engram.mcp.server import serve  # The SDK is slow to import.

    gc.freeze()  # The SDK's many objects never die, so collections needn't visit them.
    gc.enable()
    use_current_directory = options.directory or Repo.find(".")
    serve("." if use_current_directory else os.environ.get("CLAUDE_PROJECT_DIR", "."))
