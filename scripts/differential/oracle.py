"""The least that a memory must do in a cycle, worked out from true addresses alone.

A cycle is one iteration of a rolled loop, with all that is unrolled in it. The product reasons about symbols, and
has to prove that two accesses can share a port. Here they share one whenever they happen to touch the same word,
which covers every merge that could be proved. With words of 8 bytes:

    store bytes 0..4     needs a port for word 0
    store bytes 4..8     may be fused with that
    load  bytes 0..4     may be forwarded from the store
    load  bytes 64..68   needs a port for word 8, unless another cycle touches that word too: then it
                         might be kept in a register

So each count is a lower bound, and a conflict that is found here is real.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .recording import Access, Direction, Memory, Run


class Touch(NamedTuple):
    """One word of one access."""

    access: Access
    word: int


@dataclass
class Demand:
    """The lines that need a port of one bank in one cycle, each as often as it needs one."""

    bank: int
    lines: dict[Direction, list[int]] = field(default_factory=lambda: {"load": [], "store": []})

    def count(self, direction: Direction) -> int:
        return len(self.lines[direction])

    def is_conflict(self, memory: Memory) -> bool:
        """Replicates add ports for loads, but every store goes to all of them."""
        loads, stores = self.count("load"), self.count("store")
        store_ports = memory.pump if memory.is_simple else 2 * memory.pump
        load_ports = memory.pump if memory.is_simple else store_ports - stores
        replicates = memory.max_replicates or loads
        return stores > store_ports or loads > load_ports * replicates

    def __str__(self) -> str:
        return f"one cycle has loads at {self.lines['load']} and stores at {self.lines['store']} in bank {self.bank}"


def touches(memory: Memory, run: Run) -> list[Touch]:
    return [Touch(access, word) for access in run.accesses_of(memory) for word in access.words(memory)]


def unavoidable_touches(memory: Memory, run: Run) -> Iterator[Touch]:
    """Those that no optimiser can share, forward, fuse, drop or move out of their loop."""
    if memory.is_volatile:
        yield from touches(memory, run)
        return
    by_word: dict[int, list[Touch]] = defaultdict(list)
    for touch in touches(memory, run):
        by_word[touch.word].append(touch)
    for alike in by_word.values():
        if alike[0].access.cycle != alike[-1].access.cycle:
            continue
        if alike[0].access.direction == "load":
            yield alike[0]
        yield from [touch for touch in alike if touch.access.direction == "store"][-1:]


def demands(memory: Memory, run: Run) -> list[Demand]:
    found: dict[tuple[int, int], Demand] = {}
    for access, word in unavoidable_touches(memory, run):
        # Code that can only lead out of a loop is no part of it, and so of none of its cycles.
        if access.cycle in run.leaving_cycles:
            continue
        bank = memory.bank_of(word)
        found.setdefault((access.cycle, bank), Demand(bank)).lines[access.direction].append(access.line)
    return list(found.values())
