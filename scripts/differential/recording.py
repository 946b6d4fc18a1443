"""What recorder.h prints: for each run of a kernel, its memories, its accesses and its loops."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

Direction = Literal["load", "store"]
DIRECTIONS: tuple[Direction, ...] = ("load", "store")


class Memory(NamedTuple):
    line: int
    banks: int
    width: int
    bank_bit: int
    pump: int
    is_simple: int
    # 0 for no limit.
    max_replicates: int
    is_volatile: int

    def bank_of(self, word: int) -> int:
        return (word >> self.bank_bit) % self.banks


class Access(NamedTuple):
    direction: Direction
    line: int
    memory_line: int
    cycle: int
    address: int
    size: int

    def words(self, memory: Memory) -> range:
        return range(self.address // memory.width, (self.address + self.size - 1) // memory.width + 1)


class LoopRun(NamedTuple):
    line: int
    test_line: int
    # How often the body was entered.
    trips: int
    # Whether its own test ended it, and not a `break` or a `return`.
    has_failed_test: int


@dataclass
class Run:
    memories: list[Memory] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)
    loops: list[LoopRun] = field(default_factory=list)
    # The cycles of the trips that a `break` or a `return` cut short.
    leaving_cycles: set[int] = field(default_factory=set)

    def accesses_of(self, memory: Memory) -> list[Access]:
        return [access for access in self.accesses if access.memory_line == memory.line]


def loops_by_line(runs: list[Run]) -> dict[int, list[LoopRun]]:
    loops: dict[int, list[LoopRun]] = {}
    for run in runs:
        for loop in run.loops:
            loops.setdefault(loop.line, []).append(loop)
    return loops


def read_runs(path: Path) -> dict[int, list[Run]]:
    """The runs of each kernel, by its number."""
    kernels: dict[int, list[Run]] = {}
    for line in path.read_text().splitlines():
        kind, *fields = line.split()
        numbers = list(map(int, fields))
        if kind == "run":
            run = Run()
            kernels.setdefault(numbers[0], []).append(run)
        elif kind == "memory":
            run.memories.append(Memory(*numbers))
        elif kind == "loop":
            run.loops.append(LoopRun(*numbers))
        elif kind == "left":
            run.leaving_cycles.update(range(numbers[0], numbers[1] + 1))
        else:
            run.accesses.append(Access("load" if kind == "load" else "store", *numbers))
    return kernels
