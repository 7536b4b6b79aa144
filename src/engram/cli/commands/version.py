"""Print the version.

examples:
  engram version
"""

from argparse import Namespace

from engram import __version__


def run(options: Namespace) -> None:
    print(f"engram {__version__}")
