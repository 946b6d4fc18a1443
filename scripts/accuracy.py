"""Scores predictions against the back end's own reports, by the measures of docs/accuracy.md.

Each design is a folder, at any depth under FOLDER, that holds `design.spv`, the back end's `reports`, and a file
`family` with the value for `--family`. The folder above it names its repository. A file `generated` says that a
program wrote its source.

Whatever a report states is scored. An item that we could not predict, or could not pair, counts against us.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

Json = dict[str, Any]
Kind = Literal["memory", "kernel", "loop"]

FIGURES: dict[Kind, tuple[str, ...]] = {
    "memory": ("kind", "verdict", "m20k"),
    "kernel": ("m20k", "dsp"),
    "loop": ("pipelined", "ii", "cause"),
}
LONGEST_SHORT_II = 50
# Kernels that no module has: the back end's own empty ones, and OpenCL's compute units after the first.
ADDED_KERNEL = re.compile(r"Intel_Internal_.*|.*(?!_0_0_0)(_\d+){3}")


@dataclass(frozen=True)
class Design:
    folder: Path

    @property
    def repository(self) -> str:
        return self.folder.parent.name.replace("+", "/")

    @property
    def is_generated(self) -> bool:
        return (self.folder / "generated").exists()


@dataclass(frozen=True)
class Item:
    """A memory, a kernel or a loop. The side that lacks it is empty."""

    design: Design
    kind: Kind
    kernel: str
    label: str
    predicted: Json
    stated: Json
    holds_loops: bool

    def __str__(self) -> str:
        place = f"{self.design.folder.parent.name}/{self.design.folder.name} {self.kernel[-40:]} {self.label}"
        return f"{place}: predicted {self.figures(self.predicted)}; stated {self.figures(self.stated)}"

    def figures(self, side: Json) -> str:
        return ", ".join(f"{name} {side[name]}" for name in FIGURES[self.kind] if side.get(name) is not None) or "-"

    def identity(self) -> tuple[str, ...]:
        """Replicas of a kernel differ only in the numbers in their names, and are one piece of evidence."""
        kernel = re.sub(r"[\d_, ]+", "", self.kernel)
        return (self.kind, kernel, self.label, self.figures(self.predicted), self.figures(self.stated))


class Outcome(Enum):
    RIGHT = "Right"
    WRONG = "Wrong"
    UNKNOWN = "Unknown"
    UNPAIRED = "Unpaired"


@dataclass(frozen=True)
class Measure:
    title: str
    kind: Kind
    applies: Callable[[Item], bool]
    # Given the predicted and the stated side. None if the prediction is unknown.
    is_right: Callable[[Json, Json], bool | None]

    def outcomes(self, items: Iterable[Item]) -> list[tuple[Item, Outcome]]:
        return [(item, self.outcome(item)) for item in items if item.kind == self.kind and self.applies(item)]

    def outcome(self, item: Item) -> Outcome:
        if not item.predicted or not item.stated:
            return Outcome.UNPAIRED
        is_right = self.is_right(item.predicted, item.stated)
        return Outcome.UNKNOWN if is_right is None else Outcome.RIGHT if is_right else Outcome.WRONG


def is_built(memory: Json) -> bool:
    return memory.get("kind") in ("ram", "rom")


def is_in_ram(item: Item) -> bool:
    """On either side. Arrays that both keep in registers would be easy points."""
    return is_built(item.predicted) or is_built(item.stated)


def has_verdict(item: Item) -> bool:
    return is_in_ram(item) and item.stated.get("verdict") not in (None, "unknown")


def same_verdict(predicted: Json, stated: Json) -> bool | None:
    return None if predicted["verdict"] == "unknown" else predicted["verdict"] == stated["verdict"]


def within(figure: str, share: float) -> Callable[[Json, Json], bool | None]:
    def is_near(predicted: Json, stated: Json) -> bool | None:
        ours, theirs = predicted.get(figure), stated[figure]
        return None if ours is None else abs(ours - theirs) <= share * theirs

    return is_near


def by_interval(is_right: Callable[[Json, Json], bool]) -> Callable[[Json, Json], bool | None]:
    """To say that a loop is not pipelined, where it has an II, is wrong and not unknown."""

    def judge(predicted: Json, stated: Json) -> bool | None:
        if predicted.get("ii") is None:
            return False if predicted.get("pipelined") is False else None
        return is_right(predicted, stated)

    return judge


def same_class_and_cause(predicted: Json, stated: Json) -> bool:
    """Where the report names no cause, any will do."""
    return (predicted["ii"] == 1) == (stated["ii"] == 1) and stated.get("cause") in (None, predicted.get("cause"))


def is_near_short(predicted: Json, stated: Json) -> bool:
    return bool(abs(predicted["ii"] - stated["ii"]) <= max(2, stated["ii"] / 4))


def is_near_long(predicted: Json, stated: Json) -> bool:
    return bool(stated["ii"] / 2 <= predicted["ii"] <= stated["ii"] * 2)


def same_pipelining(predicted: Json, stated: Json) -> bool | None:
    return None if predicted.get("pipelined") is None else predicted["pipelined"] == stated["pipelined"]


def states(figure: str) -> Callable[[Item], bool]:
    return lambda item: item.stated.get(figure) is not None


def stated_ii(item: Item) -> int:
    return item.stated.get("ii") or 0


def is_said_to_be_1(item: Item) -> bool:
    return item.predicted.get("ii") == 1 and item.stated.get("pipelined") is not None


def is_1(_: Json, stated: Json) -> bool:
    return stated.get("ii") == 1


MEASURES = [
    Measure("Verdict", "memory", has_verdict, same_verdict),
    Measure(
        "Said to be stall-free, and is",
        "memory",
        lambda item: has_verdict(item) and item.predicted.get("verdict") == "stall-free",
        same_verdict,
    ),
    Measure(
        "Arbitrated, and said to be",
        "memory",
        lambda item: has_verdict(item) and item.stated["verdict"] == "arbitrated",
        same_verdict,
    ),
    Measure(
        "A memory's M20K within 25%",
        "memory",
        lambda item: is_in_ram(item) and item.stated.get("m20k") is not None,
        within("m20k", 0.25),
    ),
    Measure("A kernel's M20K within 25%", "kernel", states("m20k"), within("m20k", 0.25)),
    Measure("The same, if it has any", "kernel", lambda item: bool(item.stated.get("m20k")), within("m20k", 0.25)),
    Measure("A kernel's DSPs within 10%", "kernel", states("dsp"), within("dsp", 0.1)),
    Measure("The same, if it has DSPs", "kernel", lambda item: bool(item.stated.get("dsp")), within("dsp", 0.1)),
    Measure("Pipelined or not", "loop", states("pipelined"), same_pipelining),
    Measure("II is 1 or not, with the right cause", "loop", states("ii"), by_interval(same_class_and_cause)),
    Measure("The same, if it is above 1", "loop", lambda item: stated_ii(item) > 1, by_interval(same_class_and_cause)),
    Measure("Said to be 1, and is", "loop", is_said_to_be_1, is_1),
    Measure("The same, of innermost loops", "loop", lambda item: is_said_to_be_1(item) and not item.holds_loops, is_1),
    Measure(
        "An II of 2 to 50, within 25% or 2 cycles",
        "loop",
        lambda item: 2 <= stated_ii(item) <= LONGEST_SHORT_II,
        by_interval(is_near_short),
    ),
    Measure(
        "A longer II, within a factor of 2",
        "loop",
        lambda item: stated_ii(item) > LONGEST_SHORT_II,
        by_interval(is_near_long),
    ),
]


def compare(program: str, design: Design) -> list[Item]:
    """The distinct items of one design. Ends the run if it cannot be compared, as the rest would flatter us."""
    family = (design.folder / "family").read_text(encoding="utf-8-sig").strip()
    sides = [str(design.folder / "design.spv"), str(design.folder / "reports")]
    command = [program, "compare", *sides, "--family", family, "--format", "json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    # Exit code 1 only says that the sides differ.
    if result.returncode not in (0, 1):
        sys.exit(f"{design.folder} could not be compared: {result.stderr.strip()}")
    kernels = (kernel for kernel in json.loads(result.stdout)["kernels"] if not is_added(kernel))
    found = (item for kernel in kernels for item in items_of(design, kernel))
    return list({item.identity(): item for item in found}.values())


def is_added(kernel: Json) -> bool:
    predicted, _ = kernel["total"]["sides"]
    return predicted is None and ADDED_KERNEL.fullmatch(kernel["name"]) is not None


def items_of(design: Design, kernel: Json) -> Iterator[Item]:
    rows: dict[Kind, list[Json]] = {"kernel": [kernel["total"]], "memory": kernel["memories"], "loop": kernel["loops"]}
    for kind, of_kind in rows.items():
        for row, following in zip_longest(of_kind, of_kind[1:]):
            predicted, stated = row["sides"]
            holds_loops = kind == "loop" and following is not None and depth(following) > depth(row)
            yield Item(design, kind, kernel["name"], label(row), predicted or {}, stated or {}, holds_loops)


def depth(loop: Json) -> int:
    return next(int(side["depth"]) for side in loop["sides"] if side)


def label(row: Json) -> str:
    location = row.get("location")
    line = location and f"{Path(location['file']).name}:{location['line']}"
    return " ".join(part for part in (row.get("name"), line) if part)


def is_unscored(item: Item) -> bool:
    """Whether no measure covers it, though it matters. Arrays that both sides keep out of RAM do not."""
    if any(measure.outcomes([item]) for measure in MEASURES):
        return False
    return item.kind != "memory" or is_in_ram(item)


def groups(items: list[Item]) -> dict[str, list[Item]]:
    repositories = sorted({item.design.repository for item in items}, key=str.lower)
    found = {name: [item for item in items if item.design.repository == name] for name in repositories}
    if any(item.design.is_generated for item in items):
        found["All hand-written"] = [item for item in items if not item.design.is_generated]
    return found | {"All": items}


def print_table(title: str, rows: dict[str, list[object]], columns: list[str]) -> None:
    width = max(map(len, [title, *rows]))
    print(f"\n{title:{width}}", *(f"{column:>9}" for column in columns))
    for name, cells in rows.items():
        print(f"{name:{width}}", *(f"{cell:>9}" for cell in cells))


def print_measure(measure: Measure, items: list[Item], lists_misses: bool) -> None:
    rows: dict[str, list[object]] = {}
    for name, members in groups(items).items():
        counts = Counter(outcome for _, outcome in measure.outcomes(members))
        if total := counts.total():
            rows[name] = [total, *(counts[outcome] for outcome in Outcome), f"{counts[Outcome.RIGHT] / total:.1%}"]
    print_table(measure.title, rows, ["Items", *(outcome.value for outcome in Outcome), "Share"])
    if lists_misses:
        for item, outcome in measure.outcomes(items):
            if outcome is not Outcome.RIGHT:
                print(f"  {outcome.value.lower()}: {item}")


def print_unscored(items: list[Item], lists_misses: bool) -> None:
    unscored = [item for item in items if is_unscored(item)]
    rows: dict[str, list[object]] = {
        name: [sum(item.kind == kind for item in members) for kind in FIGURES]
        for name, members in groups(unscored).items()
    }
    print_table("Not scored: the report lacks it, or its figures", rows, ["Memories", "Kernels", "Loops"])
    if lists_misses:
        for item in unscored:
            print(f"  {item.kind}: {item}")


def designs_under(folder: Path) -> list[Design]:
    return [Design(module.parent) for module in sorted(folder.resolve().rglob("design.spv"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", metavar="PROGRAM", help="a build of spirv-annotate")
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--misses", action="store_true", help="list each item that is not right")
    arguments = parser.parse_args()

    designs = designs_under(arguments.folder)
    if not designs:
        sys.exit(f"no design.spv under {arguments.folder}")
    try:
        items = [item for design in designs for item in compare(arguments.program, design)]
    except (OSError, subprocess.TimeoutExpired) as error:
        sys.exit(str(error))
    print(f"Designs: {len(designs)}. Repositories: {len({design.repository for design in designs})}.")
    for measure in MEASURES:
        print_measure(measure, items, arguments.misses)
    print_unscored(items, arguments.misses)


if __name__ == "__main__":
    main()
