"""What an import carried over, what it changed on the way, and what it left."""

from collections import Counter
from dataclasses import dataclass, field

from northstar_pipeline.service.importing.manifest import Node


@dataclass(frozen=True)
class Carried:
    kind: str
    name: str
    dataset: str


@dataclass(frozen=True)
class Remark:
    kind: str
    name: str
    message: str


@dataclass
class ImportReport:
    """An import's outcome. `written` has the new files, and `kept` the user's files and settings that differ."""

    carried: list[Carried] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    not_carried: list[Remark] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        counts = Counter(entry.kind for entry in self.carried)
        return ", ".join(f"{n:,} {kind}{'s' * (n > 1)}" for kind, n in counts.items()) or "nothing"

    def carry(self, node: Node, dataset: object) -> None:
        self.carried.append(Carried(*_named(node), str(dataset)))

    def note(self, node: Node, *messages: str) -> None:
        self.notes += [Remark(*_named(node), message) for message in messages]

    def note_once(self, node: Node, message: str) -> None:
        if Remark(*_named(node), message) not in self.notes:
            self.note(node, message)

    def leave(self, node: Node, reason: object) -> None:
        self.not_carried.append(Remark(*_named(node), str(reason)))


def _named(node: Node) -> tuple[str, str]:
    return node.resource_type.replace("_", " "), node.name if node.test_metadata else node.title
