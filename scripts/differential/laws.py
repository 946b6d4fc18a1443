"""The three laws that hold between the product's answers and the runs of a kernel."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from . import oracle
from .answers import Answers, Prediction, ProductError, ask
from .batch import Batch, Form
from .recording import DIRECTIONS, LoopRun, Memory, Run, read_runs


class Law(Enum):
    ACCESSES = "a true access lies outside the answer"
    TRIPS = "a stated trip count is wrong"
    CONFLICTS = "a real conflict is called stall-free"


@dataclass(frozen=True)
class Violation:
    law: Law
    kernel: int
    form: Form
    line: int
    detail: str


@dataclass
class Judgement:
    violations: list[Violation] = field(default_factory=list)
    # The modules that the product gave no answer for, and why.
    failures: list[str] = field(default_factory=list)
    # How much was judged, and how sharp the answers were.
    counts: Counter[str] = field(default_factory=Counter)


def judge(binary: Path, batch: Batch) -> Judgement:
    judgement, kernels = Judgement(), read_runs(batch.recording)
    judgement.counts["kernels"] = len(kernels)
    judgement.counts["runs"] = sum(map(len, kernels.values()))
    judgement.counts["accesses"] = sum(len(run.accesses) for runs in kernels.values() for run in runs)
    for form in Form:
        try:
            answers = ask(binary, batch, form)
        except ProductError as error:
            judgement.failures.append(f"{batch.module(form)}: {error}")
            continue
        for kernel, runs in kernels.items():
            Trial(kernel, form, runs, answers, judgement).hold()
    return judgement


@dataclass(frozen=True)
class Trial:
    """One kernel, in one form."""

    kernel: int
    form: Form
    runs: list[Run]
    answers: Answers
    judgement: Judgement

    def hold(self) -> None:
        for memory in self.runs[0].memories:
            self.judge_memory(memory)
        loops: dict[int, list[LoopRun]] = {}
        for loop in (loop for run in self.runs for loop in run.loops):
            loops.setdefault(loop.line, []).append(loop)
        for alike in loops.values():
            self.judge_loop(alike)

    def violated(self, law: Law, line: int, detail: str) -> None:
        self.judgement.violations.append(Violation(law, self.kernel, self.form, line, detail))

    def judge_memory(self, memory: Memory) -> None:
        prediction = self.answers.memories.get(memory.line)
        if prediction is None:
            self.violated(Law.ACCESSES, memory.line, "the memory is not in the report")
            return
        demands = [demand for run in self.runs for demand in oracle.demands(memory, run)]
        strays = [*self.stray_accesses(memory, prediction), *excess_demands(demands, prediction)]
        if strays:
            self.violated(Law.ACCESSES, memory.line, strays[0])

        conflict = next((demand for demand in demands if demand.is_conflict(memory)), None)
        if conflict and prediction.verdict == "stall-free":
            self.violated(Law.CONFLICTS, memory.line, str(conflict))
        self.judgement.counts[f"{'conflict' if conflict else 'no conflict'}, {prediction.verdict}"] += 1

    def stray_accesses(self, memory: Memory, prediction: Prediction) -> Iterator[str]:
        """A plain module has a site for every access. An optimised one needs only those that cannot be avoided."""
        is_plain = self.form is Form.PLAIN
        find = oracle.touches if is_plain else oracle.unavoidable_touches
        seen = {(it.direction, memory.bank_of(word), it.line) for run in self.runs for it, word in find(memory, run)}
        access_lines = {access.line for run in self.runs for access in run.accesses}
        for direction, bank, line in sorted(seen):
            allowed = prediction.banks_of_line(line, direction)
            if not is_plain:
                # What an optimiser moves or merges may lose its line, or take that of another access.
                allowed |= prediction.banks_of_other_lines(direction, access_lines if allowed else set())
            if bank not in allowed:
                yield f"line {line} has a {direction} in bank {bank}, and its sites allow {sorted(allowed)}"
        if is_plain:
            for (direction, bank), lines in Counter((direction, bank) for direction, bank, _ in seen).items():
                if lines > (stated := prediction.sites_in_bank(bank, direction)):
                    yield f"{lines} lines have a {direction} in bank {bank}, and `bank_sites` has {stated}"

    def judge_loop(self, runs: list[LoopRun]) -> None:
        lines = {line for run in runs for line in (run.line, run.test_line)}
        stated = [count for line in lines for count in self.answers.trip_counts.get(line, [])]
        counts = [count for count in stated if count is not None]
        if not counts or len(counts) < len(stated):
            self.judgement.counts["loops without a count"] += 1
            return
        self.judgement.counts["loops with a count"] += 1
        wrong = [run for run in runs if not any(fits(count, run) for count in counts)]
        # An optimiser may copy a loop for each caller or condition, and then fold some of the copies away.
        if wrong and (self.form is Form.PLAIN or len(wrong) == len(runs)):
            self.violated(Law.TRIPS, runs[0].line, f"it ran {wrong[0].trips} times, and `controls` has {counts}")


def fits(count: int, run: LoopRun) -> bool:
    """A trip that is cut short may count or not."""
    return count == run.trips or (count == run.trips - 1 and not run.has_failed_test)


def excess_demands(demands: list[oracle.Demand], prediction: Prediction) -> Iterator[str]:
    for demand in demands:
        for direction in DIRECTIONS:
            stated = prediction.demand(demand.bank, direction)
            if stated is not None and demand.count(direction) > stated:
                yield f"{demand}, and `bank_runs` has {stated} {direction}s"
