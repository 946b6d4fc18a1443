"""Holds `report` and `controls` to what generated kernels do on the host. Exits with 1 if a law is broken."""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from .batch import Batch
from .generate.kernels import random_kernel
from .laws import Judgement, Law, judge
from .reduce import reduce

KERNELS_IN_A_BATCH = 25
VERDICTS = ["stall-free", "arbitrated", "unknown"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/differential.sh", description=__doc__)
    parser.add_argument("binary", type=Path, metavar="BINARY", help="the spirv-annotate to judge")
    parser.add_argument("--seed", type=int, default=1, help="which kernels to generate (default: %(default)s)")
    parser.add_argument("--count", type=int, default=600, help="how many (default: %(default)s)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the sources, modules and recordings here")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--again", type=Path, metavar="DIR", help="judge what --keep left here, and compile nothing")
    other.add_argument("--reduce", type=int, metavar="KERNEL", help="shrink this kernel of the seed, and print it")
    return parser.parse_args()


def generated(folder: Path, seed: int, count: int) -> Iterator[Batch]:
    for first in range(0, count, KERNELS_IN_A_BATCH):
        numbers = range(first, min(first + KERNELS_IN_A_BATCH, count))
        batch = Batch(folder / f"seed-{seed}-from-{first:05}")
        batch.build_what_compiles([random_kernel(seed, number) for number in numbers])
        yield batch


def stored(folder: Path) -> list[Batch]:
    return [Batch(recording.parent) for recording in sorted(folder.rglob("recording.txt"))]


def judge_all(binary: Path, batches: Iterable[Batch]) -> Judgement:
    """Prints each violation as it is found."""
    total = Judgement()
    for batch in batches:
        judgement = judge(binary, batch)
        for it in judgement.violations:
            print(f"{batch.source}:{it.line}: kernel {it.kernel}, {it.form.value}: {it.law.value}: {it.detail}")
        for failure in judgement.failures:
            print(failure)
        sys.stdout.flush()
        total.violations += judgement.violations
        total.failures += judgement.failures
        total.counts += judgement.counts
    return total


def print_summary(total: Judgement) -> None:
    counts, broken = total.counts, Counter(violation.law for violation in total.violations)
    print(f"{counts['kernels']} kernels made {counts['accesses']} accesses in {counts['runs']} runs. In both forms:")
    counted, uncounted, totals = (counts[f"loops {it}"] for it in ["with a count", "without a count", "with a total"])
    print(f"  {counted} loops have a trip count; {uncounted} have none, of which {totals} have a total")
    for truth in ["conflict", "no conflict"]:
        print(f"  memories with {truth}: " + ", ".join(f"{counts[f'{truth}, {it}']} {it}" for it in VERDICTS))
    for law in Law:
        print(f"  {broken[law]} times, {law.value}")


def is_too_thin(counts: Counter[str], wanted: int) -> bool:
    """Whether so little was judged that a broken generator, or a product that says nothing, would pass."""
    needed = ["loops with a count", "conflict, arbitrated", "no conflict, stall-free"]
    return counts["kernels"] < wanted * 0.8 or any(counts[name] < wanted // 10 for name in needed)


def run(arguments: argparse.Namespace, folder: Path) -> int:
    binary, seed = arguments.binary.resolve(), arguments.seed
    if arguments.reduce is not None:
        batch = Batch(folder / f"seed-{seed}-reduced-{arguments.reduce}")
        reduce(binary, batch, random_kernel(seed, arguments.reduce))
        print(batch.source.read_text())
        total, wanted = judge_all(binary, [batch]), 1
    elif arguments.again:
        total = judge_all(binary, stored(arguments.again))
        wanted = max(total.counts["kernels"], 1)
    else:
        total, wanted = judge_all(binary, generated(folder, seed, arguments.count)), arguments.count

    print_summary(total)
    if total.violations and arguments.reduce is None:
        print("FAILED: `--reduce KERNEL`, with the same seed, shows a kernel cut down to its fault", file=sys.stderr)
    if total.violations or total.failures:
        return 1
    if is_too_thin(total.counts, wanted):
        print("FAILED: too little was judged", file=sys.stderr)
        return 1
    return 0


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        return run(arguments, arguments.keep or Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
