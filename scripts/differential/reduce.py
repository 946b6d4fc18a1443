"""Shrinks a kernel that breaks a law, by taking statements away for as long as it still does."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .batch import Batch, CompileError, Form
from .generate.syntax import Statement
from .laws import Law, judge


def reduce(binary: Path, batch: Batch, kernel: Statement) -> None:
    """Leaves the smallest kernel that was found in `batch`."""

    def broken_laws(candidate: Statement) -> list[tuple[Law, Form]]:
        try:
            batch.build([candidate])
        except CompileError:
            return []
        return [(violation.law, violation.form) for violation in judge(binary, batch).violations]

    if broken := broken_laws(kernel):
        batch.build([shrunk(kernel, lambda candidate: broken[0] in broken_laws(candidate))])


def shrunk(block: Statement, still_fails: Callable[[Statement], bool]) -> Statement:
    """Goes from the last statement to the first, so that a variable's uses are gone before its own turn comes."""
    for at in reversed(range(len(block.body))):

        def having(*statements: Statement, block: Statement = block, at: int = at) -> Statement:
            return replace(block, body=block.body[:at] + statements + block.body[at + 1 :])

        if still_fails(having()):
            block = having()
            continue
        inner = shrunk(block.body[at], lambda candidate: still_fails(having(candidate)))
        block = having(*inner.body) if inner.body and still_fails(having(*inner.body)) else having(inner)
    return block
