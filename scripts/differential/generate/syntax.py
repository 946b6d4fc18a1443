"""The little that the generator knows of C++: integer types, a tree of statements, and what is in scope."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from random import Random


@dataclass(frozen=True)
class Integer:
    name: str
    bits: int
    is_signed: bool

    def __str__(self) -> str:
        return self.name


STANDARD = [Integer(f"{sign}{bits}", bits, sign == "i") for bits in (8, 16, 32, 64) for sign in "ui"]
BIT_PRECISE = [Integer(f"UInt<{bits}>", bits, False) for bits in (3, 9, 24, 33, 65)] + [
    Integer(f"Int<{bits}>", bits, True) for bits in (5, 17, 33, 65)
]


@dataclass(frozen=True)
class Statement:
    """A line, or a block between two lines. The product names sites and loops by line, so each has its own."""

    head: str
    body: tuple[Statement, ...] = ()
    tail: str = ""

    def lines(self) -> Iterator[str]:
        yield self.head
        for statement in self.body:
            yield from (f"  {line}" for line in statement.lines())
        if self.tail:
            yield self.tail


@dataclass(frozen=True)
class Variable:
    """Anything that holds an integer: a scalar, a member, a lane or an element."""

    text: str
    type: str
    is_assignable: bool = True
    # Whether it is likely to be a constant after unrolling. Those make the product commit to an answer.
    is_constant: bool = False

    @property
    def has_address(self) -> bool:
        """Bit-fields and lanes have none, so only plain variables are pointed to."""
        return self.is_assignable and self.text.isidentifier()


@dataclass(frozen=True)
class Scope:
    variables: tuple[Variable, ...] = ()
    # The variables of the kernel's own struct type.
    records: tuple[str, ...] = ()
    # Rows and columns that were used before. To repeat them invites sharing, forwarding and fusing.
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    # The counter of the innermost rolled loop, and that of the innermost loop of any kind.
    rolled_counter: str = "n"
    counter: str = "n"
    # The statements that jump out of here.
    jumps: tuple[str, ...] = ()
    depth: int = 0

    def having(self, *variables: Variable) -> Scope:
        return replace(self, variables=self.variables + variables)

    def nested(self) -> Scope:
        return replace(self, depth=self.depth + 1)


# A statement, and the scope after it.
Step = tuple[Statement, Scope]


class Dice(Random):
    """The random choices and fresh names of one kernel."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        self._numbers = count()

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def integer_type(self) -> Integer:
        return self.choice(BIT_PRECISE if self.chance(0.25) else STANDARD)
