"""Print a completion script for a shell.

examples:
  engram completion bash > ~/.local/share/bash-completion/completions/engram
  engram completion zsh > "${fpath[1]}/_engram"
  engram completion fish > ~/.config/fish/completions/engram.fish
"""

from argparse import ArgumentParser, Namespace

import shtab


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish"])


def run(options: Namespace) -> None:
    print(shtab.complete(options.whole_parser(), options.shell))
