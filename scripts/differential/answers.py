"""What the product says of a module, through the JSON that its manual documents."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .batch import Batch, Form
from .recording import Direction, LoopRun

Json = dict[str, Any]

PATIENCE_SECONDS = 600


class ProductError(Exception):
    pass


@dataclass(frozen=True)
class Prediction:
    """A memory of `report`."""

    memory: Json

    @property
    def verdict(self) -> str:
        return str(self.memory["system"]["verdict"])

    def banks_of_line(self, line: int, direction: Direction) -> set[int]:
        return self._banks([site for site in self._sites(direction) if source_line(site) == line])

    def banks_of_other_lines(self, direction: Direction, lines: set[int]) -> set[int]:
        """Leaves out `fill` and `peek` too, which touch every bank."""
        sites = [site for site in self._sites(direction) if not is_in_header(site)]
        return self._banks([site for site in sites if source_line(site) not in lines])

    def sites_in_bank(self, bank: int, direction: Direction) -> int:
        return int(self.memory["bank_sites"][bank][f"{direction}s"])

    def demand(self, bank: int, direction: Direction) -> int | None:
        """The most words that the bank is said to load or store in a cycle, if that is known."""
        runs = self.memory["system"].get("bank_runs")
        if runs is None or self.verdict == "unknown":
            return None
        key = "reads" if direction == "load" else "writes"
        return max((int(run[key]) for run in runs if run["first"] <= bank <= run["last"]), default=0)

    def _sites(self, direction: Direction) -> list[Json]:
        return [site for site in self.memory["sites"] if site[f"{direction}s"]]

    @staticmethod
    def _banks(sites: list[Json]) -> set[int]:
        return {bank for site in sites for first, last in site["banks"] for bank in range(first, last + 1)}


@dataclass(frozen=True)
class StatedLoop:
    """A loop of `controls`."""

    trip_count: int | None
    # Its trips in all, if they depend on the counters of the loops around it.
    total_trips: int | None
    is_unrolled: bool


@dataclass(frozen=True)
class Answers:
    # By the line of the declaration.
    memories: dict[int, Prediction]
    # By line. An optimiser can make several loops of one.
    loops: dict[int, list[StatedLoop]]

    def loops_of(self, runs: list[LoopRun]) -> list[StatedLoop]:
        """Optimised, a `do` loop may have the line of its test."""
        lines = {line for run in runs for line in (run.line, run.test_line)}
        return [loop for line in sorted(lines) for loop in self.loops.get(line, [])]


def ask(binary: Path, batch: Batch, form: Form) -> Answers:
    report, controls = (run(binary, command, batch.module(form)) for command in ("report", "controls"))
    memories = {
        line: Prediction(memory)
        for kernel in report["kernels"]
        for memory in kernel["memories"]
        if (line := source_line(memory))
    }
    loops: dict[int, list[StatedLoop]] = {}
    for loop in controls["loops"]:
        if line := source_line(loop):
            stated = StatedLoop(loop["trip_count"], loop.get("total_trips"), "unroll" in (loop["controls"] or ""))
            loops.setdefault(line, []).append(stated)
    return Answers(memories, loops)


def run(binary: Path, command: str, module: Path) -> Json:
    arguments = [str(binary), command, str(module), "--format", "json"]
    try:
        result = subprocess.run(arguments, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise ProductError(f"{module}: `{command}` did not end in {PATIENCE_SECONDS} s") from error
    if result.returncode != 0:
        raise ProductError(f"{module}: `{command}` ended with status {result.returncode}: {result.stderr.strip()}")
    answer: Json = json.loads(result.stdout)["modules"][0]
    return answer


def is_in_header(item: Json) -> bool:
    return item["location"] is not None and item["location"]["file"].endswith(".h")


def source_line(item: Json) -> int | None:
    return None if item["location"] is None or is_in_header(item) else int(item["location"]["line"])
