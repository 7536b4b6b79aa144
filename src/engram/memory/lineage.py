"""Working out from `supersedes` links which memories are replaced, contested or in a cycle."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from engram.base.record import Row
from engram.memory.names import format_id, format_ids, is_record_id

Graph = dict[int, list[int]]
"""A mapping from each memory's id to the ids that it is linked to."""

# These are the kinds of link.
PLAIN = 0
JOINT = 1
"""The older record names this successor itself, so it is no rival to the others that it names."""
COPY = 2
"""The older memory is an unedited copy of the newer, which is a record."""
EDITED_COPY = 3
"""The newer memory is an edited copy of the older, which is a record."""

_MOST_RIVALS, _MOST_INHERITED = 20, 500


class Succession(Row):
    """A memory's newest direct successor, if it has one, or else the rivals that contest it."""

    superseded_by: int | None
    contested_with: list[int]


class LineageFinding(Row):
    """A finding about the links of the memory `id`."""

    id: int
    code: str
    message: str


class Lineage:
    """The successors, rivals and findings that follow from a graph of stated links.

    A link that is part of a cycle is reported and otherwise ignored. Two memories are rivals if
    both replace the same memory, directly or not, and neither is itself superseded or retired.
    """

    def __init__(
        self,
        supersedes: Graph,
        existing: set[int],
        retired: Collection[int] = (),
        joint: Graph | None = None,
    ) -> None:
        """Work out and keep which memories replace which, which compete, and which links are bad.

        `supersedes` maps each memory's id to the ids that it says it replaces. `existing` holds
        those of the named ids that are in the cache. `joint` maps a memory that has `split-into` to
        the memories that replace it together, and so do not compete.
        """
        self._retired, self._joint = retired, joint or {}
        self.findings: list[LineageFinding] = []
        self.successors: Graph = {}
        self.rivals: dict[int, set[int]] = {}
        components = _components(supersedes)
        for newer, olders in sorted(supersedes.items()):
            for older in olders:
                if newer in components and components[newer] == components.get(older):
                    remedy = "remove that entry from one of the memories"
                    self._report(
                        newer, "cycle", f"superseding {format_id(older)} makes a cycle; {remedy}"
                    )
                    continue
                self.successors.setdefault(older, []).append(newer)
                if older not in existing and not is_record_id(older):
                    reason = f"it supersedes {format_id(older)}, which is not here or is broken"
                    self._report(newer, "dangling", f"{reason}; mend that file, or correct the id")
        self._existing = existing
        self._find_contests()

    def successions(self) -> dict[int, Succession]:
        """Return, by id, what replaces each superseded memory or competes with a contested one.

        A superseded memory gets its newest direct replacement. A contested one gets its rivals, the
        memories that separately replace the same decision. Any other memory is left out.
        """
        replaced = self.successors.keys() & self._existing
        return {older: Succession(self.successors[older][-1], []) for older in replaced} | {
            rival: Succession(None, sorted(others)) for rival, others in self.rivals.items()
        }

    def inherit(self, own: dict[int, list[str]]) -> dict[int, list[str]]:
        """Return, by id, the paths or topics that memories inherit from the ones they replace.

        `own` holds each memory's own values. Only a memory that has none inherits any.
        """
        olders: Graph = {}
        for older, newers in sorted(self.successors.items()):
            for newer in newers:
                if not own.get(newer):
                    olders.setdefault(newer, []).append(older)
        inherited: dict[int, list[str]] = {}
        for node in _postorder(olders, olders, set()):
            values = (own.get(older) or inherited[older] for older in olders.get(node, ()))
            inherited[node] = list(dict.fromkeys(chain.from_iterable(values)))[:_MOST_INHERITED]
        return inherited

    def _report(self, memory_id: int, code: str, message: str) -> None:
        self.findings.append(LineageFinding(memory_id, code, message))

    def _find_contests(self) -> None:
        """Find the memories that separately replace the same memory, and so compete.

        Add them to `self.rivals`, and add a "contested" warning for each to `self.findings`.
        """
        forks = [older for older, newers in self.successors.items() if len(newers) > 1]
        # A memory's heads are the unretired memories at the ends of its chains of successors.
        heads: Graph = {}
        for node in _postorder(self.successors, forks, set()):
            reached = {head for newer in self.successors.get(node, ()) for head in heads[newer]}
            is_head = node not in self.successors and node not in self._retired
            heads[node] = [node] if is_head else sorted(reached)[-_MOST_RIVALS:]
        for older in sorted(forks):
            # Heads on one branch do not compete at this fork. Joint successors form one branch.
            together = self._joint.get(older, [])
            joint_branch: set[int] = set()
            branches = [joint_branch]
            for newer in self.successors[older]:
                if newer in together:
                    joint_branch.update(heads[newer])
                else:
                    branches.append(set(heads[newer]))
            for head in heads[older]:
                allies = set().union(*(branch for branch in branches if head in branch))
                if others := set(heads[older]) - allies - self.rivals.get(head, set()):
                    self.rivals.setdefault(head, set()).update(others)
                    listed = format_ids(sorted(others))
                    reason = f"it replaces {format_id(older)}, and so does {listed}"
                    self._report(
                        head,
                        "contested",
                        f"{reason}; settle it with a new decision that supersedes them all",
                    )


def _components(graph: Graph) -> dict[int, int]:
    """Map nodes to their strongly connected components, by Kosaraju's algorithm.

    Two nodes with the same label are on a cycle. Nodes that cannot be on one may be left out.
    """
    # A cycle needs a link that points forward in time, and there is seldom one.
    starts = [node for node, targets in graph.items() if max(targets, default=0) >= node]
    order = list(_postorder(graph, starts, set()))
    reverse: Graph = {}
    for node in order:
        for target in graph.get(node, ()):
            reverse.setdefault(target, []).append(node)
    seen: set[int] = set()
    return {node: root for root in reversed(order) for node in _postorder(reverse, [root], seen)}


def _postorder(graph: Graph, starts: Iterable[int], seen: set[int]) -> Iterator[int]:
    """Yield the nodes reachable from `starts` depth first, each after the nodes that it leads to.

    Nodes in `seen` are skipped, and visited nodes are added to it. The walk is not recursive,
    because chains can be very long.
    """
    stack: list[tuple[int | None, Iterator[int]]] = [(None, iter(starts))]
    while stack:
        node, targets = stack[-1]
        target = next((target for target in targets if target not in seen), None)
        if target is not None:
            seen.add(target)
            stack.append((target, iter(graph.get(target, ()))))
            continue
        stack.pop()
        if node is not None:
            yield node
