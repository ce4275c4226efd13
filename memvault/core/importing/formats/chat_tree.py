"""A chat as a tree of messages, in which every edit and regenerated reply is a branch."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from memvault.events import Event


@dataclass
class Node:
    id: str
    parent: str
    at: datetime | None = None
    events: list[Event] = field(default_factory=list)


@dataclass
class Chat:
    id: str
    title: str
    started: datetime | None
    nodes: list[Node] = field(default_factory=list)
    current: str = ""  # the last message of the branch that the user sees; by default the newest
    model: str = ""
    unknown: set[str] = field(default_factory=set)  # kinds of content that were left out

    def in_order(self) -> list[tuple[Node, Node | None]]:
        """Return the messages that have events, each with the one that it follows.

        Each branch is given whole, older ones first, and the current one is last.
        """
        by_id = {node.id: node for node in self.nodes}
        ranks = {node.id: (node.at.timestamp() if node.at else 0, index) for index, node in enumerate(self.nodes)}
        current = set()
        node_id = self.current if self.current in by_id else max(ranks, key=ranks.__getitem__, default="")
        while node_id in by_id and node_id not in current:
            current.add(node_id)
            node_id = by_id[node_id].parent
        children = defaultdict(list)
        for node in sorted(by_id.values(), key=lambda node: (node.id in current, ranks[node.id])):
            children[node.parent if node.parent in by_id else None].append(node)

        ordered, seen = [], set()
        # What no root leads to is in a circle. It is taken up last, so that it isn't lost.
        waiting: list[tuple[Node, Node | None]] = [(node, None) for node in [*children[None], *by_id.values()][::-1]]
        while waiting:
            node, before = waiting.pop()
            if node.id not in seen:
                seen.add(node.id)
                ordered += [(node, before)] if node.events else []
                waiting += [(child, node if node.events else before) for child in reversed(children[node.id])]
        return ordered
