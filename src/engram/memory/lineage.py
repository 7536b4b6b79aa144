"""What a set of `supersedes` entries means: who is replaced, who is contested, what loops."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from engram.base.record import Row
from engram.memory.names import format_id, format_ids

Graph = dict[int, list[int]]

CODES = ("cycle", "dangling", "contested")
_MOST_RIVALS, _MOST_INHERITED = 20, 500


class Succession(Row):
    superseded_by: int | None
    contested_with: list[int]


class LineageFinding(Row):
    id: int
    code: str
    message: str


class Lineage:
    def __init__(
        self,
        supersedes: Graph,
        existing: set[int],
        retired: Collection[int] = (),
        joint: Graph | None = None,
    ) -> None:
        """`existing` holds those of the ids named in `supersedes` that are applied.

        `joint` holds, for a memory that says so, the successors that replace it together.
        """
        self._retired, self._joint = retired, joint or {}
        self.findings: list[LineageFinding] = []
        self.successors: Graph = {}
        self.rivals: dict[int, set[int]] = {}
        loops = _loops(supersedes)
        for newer, olders in sorted(supersedes.items()):
            for older in olders:
                if newer in loops and loops[newer] == loops.get(older):
                    remedy = "remove that entry from one of the memories"
                    self._find(
                        newer, "cycle", f"superseding {format_id(older)} makes a cycle; {remedy}"
                    )
                    continue
                self.successors.setdefault(older, []).append(newer)
                if older not in existing:
                    reason = f"it supersedes {format_id(older)}, which is not here or is broken"
                    self._find(newer, "dangling", f"{reason}; mend that file, or correct the id")
        self._existing = existing
        self._find_contests()

    def successions(self) -> dict[int, Succession]:
        """For each memory that is superseded or contested."""
        replaced = self.successors.keys() & self._existing
        return {older: Succession(self.successors[older][-1], []) for older in replaced} | {
            rival: Succession(None, sorted(others)) for rival, others in self.rivals.items()
        }

    def inherit(self, own: dict[int, list[str]]) -> dict[int, list[str]]:
        """For each memory with no values of its own, those of the memories that it replaces."""
        olders: Graph = {}
        for older, newers in sorted(self.successors.items()):
            for newer in newers:
                if not own.get(newer):
                    olders.setdefault(newer, []).append(older)
        inherited: dict[int, list[str]] = {}
        for node in _finish_order(olders, olders, set()):
            values = (own.get(older) or inherited[older] for older in olders.get(node, ()))
            inherited[node] = list(dict.fromkeys(chain.from_iterable(values)))[:_MOST_INHERITED]
        return inherited

    def _find(self, memory_id: int, code: str, message: str) -> None:
        self.findings.append(LineageFinding(memory_id, code, message))

    def _find_contests(self) -> None:
        forks = [older for older, newers in self.successors.items() if len(newers) > 1]
        heads: Graph = {}
        for node in _finish_order(self.successors, forks, set()):
            reached = {head for newer in self.successors.get(node, ()) for head in heads[newer]}
            is_head = node not in self.successors and node not in self._retired
            heads[node] = [node] if is_head else sorted(reached)[-_MOST_RIVALS:]
        for older in sorted(forks):
            # The ends of one line are no rivals here. Joint successors count as one line.
            together = self._joint.get(older, [])
            lines = [{*heads[newer]} for newer in self.successors[older] if newer not in together]
            lines.append(
                {h for newer in self.successors[older] if newer in together for h in heads[newer]}
            )
            for head in heads[older]:
                allies = set().union(*(line for line in lines if head in line))
                if others := set(heads[older]) - allies - self.rivals.get(head, set()):
                    self.rivals.setdefault(head, set()).update(others)
                    listed = format_ids(sorted(others))
                    reason = f"it replaces {format_id(older)}, and so does {listed}"
                    self._find(head, "contested", f"{reason}; write one that supersedes them all")


def _loops(graph: Graph) -> dict[int, int]:
    """Label each node with its strongly connected component (Kosaraju's algorithm)."""
    # A loop needs a link that points forward in time, and there is seldom one.
    starts = [node for node, targets in graph.items() if max(targets) >= node]
    order = list(_finish_order(graph, starts, set()))
    reverse: Graph = {}
    for node in order:
        for target in graph.get(node, ()):
            reverse.setdefault(target, []).append(node)
    seen: set[int] = set()
    return {node: root for root in reversed(order) for node in _finish_order(reverse, [root], seen)}


def _finish_order(graph: Graph, starts: Iterable[int], seen: set[int]) -> Iterator[int]:
    """Depth first, each node after all it leads to. No recursion: chains can be very long."""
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
