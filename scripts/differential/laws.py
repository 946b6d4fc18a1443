"""The three laws that hold between the product's answers and the runs of a kernel."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from . import oracle
from .answers import Answers, Prediction, ProductError, ask
from .batch import Batch, Form
from .recording import DIRECTIONS, LoopRun, Memory, Run, loops_by_line, read_runs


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
    try:
        answers = {form: ask(binary, batch, form) for form in Form}
    except ProductError as error:
        judgement.failures.append(str(error))
        return judgement
    for kernel, runs in kernels.items():
        for form in Form:
            has_same_cycles = form is Form.PLAIN or keeps_unrolling(runs, answers[Form.PLAIN], answers[form])
            Trial(kernel, form, runs, answers[form], has_same_cycles, judgement).hold()
    return judgement


def keeps_unrolling(runs: list[Run], plain: Answers, optimised: Answers) -> bool:
    """Early optimisations lose the `#pragma unroll` of some loops. The module then has other cycles than the run."""
    for alike in loops_by_line(runs).values():
        before, after = ({loop.is_unrolled for loop in it.loops_of(alike)} for it in (plain, optimised))
        if True in before and after != {True}:
            return False
    return True


@dataclass(frozen=True)
class Trial:
    """One kernel, in one form."""

    kernel: int
    form: Form
    runs: list[Run]
    answers: Answers
    has_same_cycles: bool
    judgement: Judgement

    def hold(self) -> None:
        for memory in self.runs[0].memories:
            self.judge_memory(memory)
        loops = loops_by_line(self.runs)
        for line, alike in loops.items():
            self.judge_loop(alike)
            self.judge_total(alike, others=loops.keys() - {line})

    def violated(self, law: Law, line: int, detail: str) -> None:
        self.judgement.violations.append(Violation(law, self.kernel, self.form, line, detail))

    def judge_memory(self, memory: Memory) -> None:
        prediction = self.answers.memories.get(memory.line)
        if prediction is None:
            self.violated(Law.ACCESSES, memory.line, "the memory is not in the report")
            return
        if stray := next(self.stray_accesses(memory, prediction), None):
            self.violated(Law.ACCESSES, memory.line, stray)
        if self.has_same_cycles:
            self.judge_cycles(memory, prediction)

    def judge_cycles(self, memory: Memory, prediction: Prediction) -> None:
        demands = [demand for run in self.runs for demand in oracle.demands(memory, run)]
        if excess := next(excess_demands(demands, prediction), None):
            self.violated(Law.ACCESSES, memory.line, excess)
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
        stated = self.answers.loops_of(runs)
        # Where an optimiser has split or copied a loop, nothing says which part a run belongs to.
        if len(stated) != 1 or (count := stated[0].trip_count) is None:
            self.judgement.counts["loops without a count"] += 1
            return
        self.judgement.counts["loops with a count"] += 1
        wrong = [run for run in runs if count not in self.right_counts(run)]
        # The one loop may also be the last of several copies, whose others were folded away.
        if wrong and (self.form is Form.PLAIN or len(wrong) == len(runs)):
            self.violated(Law.TRIPS, runs[0].line, f"it ran {wrong[0].trips} times, and `controls` has {count}")

    def right_counts(self, run: LoopRun) -> set[int]:
        if not run.has_failed_test:
            # The trip that was cut short may count or not.
            return {run.trips - 1, run.trips}
        # An optimiser may empty the body, and leave a loop of only the test, which runs once more.
        return {run.trips} if self.form is Form.PLAIN else {run.trips, run.trips + 1}

    def judge_total(self, runs: list[LoopRun], others: set[int]) -> None:
        """The answer does not say which loop around this one the total is for, so any may do."""
        line, stated = runs[0].line, self.answers.loops_of(runs)
        if len(stated) != 1 or (total := stated[0].total_trips) is None:
            return
        self.judgement.counts["loops with a total"] += 1
        sums = [{it for run in self.runs for it in trips_within(run, line, outer)} for outer in sorted(others)]
        if {total} not in sums:
            self.violated(Law.TRIPS, line, f"by the loop around, its sums are {sums}, and `controls` has {total}")


def trips_within(run: Run, line: int, outer: int) -> Iterator[int]:
    """The trips of one loop in each run of another that reaches it. A loop is recorded as it ends."""
    inner: list[int] = []
    for loop in run.loops:
        if loop.line == line:
            inner.append(loop.trips)
        elif loop.line == outer and inner:
            yield sum(inner)
            inner = []


def excess_demands(demands: list[oracle.Demand], prediction: Prediction) -> Iterator[str]:
    for demand in demands:
        for direction in DIRECTIONS:
            stated = prediction.demand(demand.bank, direction)
            if stated is not None and demand.count(direction) > stated:
                yield f"{demand}, and `bank_runs` has {stated} {direction}s"
