"""Holds what spirv-annotate reads and writes to llvm-spirv-19 and spirv-val. Run by peers.sh."""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

Target = dict[str, Any]

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
CONSTANT = re.compile(
    r'^(@\S+) = private unnamed_addr constant \[\d+ x i8\] (?:c"(.*)\\00"|zeroinitializer)', re.MULTILINE
)
USE = re.compile(
    r"call [^\n]*?@llvm\.(?:var|ptr)\.annotation\S*\([^,]+, ptr (@[\w.]+)|\{ ptr[^{}]*?, ptr (@[\w.]+), ptr undef"
)
LOSSY = {
    "groups": "it hands a group's decorations to the wrong ids",
    "members": "it loses text on a type",
    "lookalikes": "it cannot escape a brace",
    "unusual": "it loses the attributes of a constant expression",
    "attribute-on-function": "it loses a function's attributes",
    "surplus-operands": "it joins the strings of a decoration that may have only one",
    "misplaced-attribute": "it loses a parameter's attributes",
}


def run(*command: str | Path) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, capture_output=True, check=False, timeout=120)


def ours(*arguments: str | Path) -> bytes:
    result = run(sys.argv[1], *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def targets(module: Path) -> list[Target]:
    listing = json.loads(ours("lower", module, "--dialect", "translator", "--format", "json"))
    found: list[Target] = listing["modules"][0]["targets"]
    return found


def translator_strings(module: Path, scratch: Path) -> Counter[str] | None:
    """The annotation strings in the translator's LLVM IR, or None if it cannot read the module."""
    bitcode = scratch / "module.bc"
    if run("llvm-spirv-19", "-r", module, "-o", bitcode).returncode != 0:
        return None
    text = run("llvm-dis-19", bitcode, "-o", "-").stdout.decode("latin-1")
    escape = re.compile(r"\\([0-9A-F]{2}|\\)")
    constants = {
        name: escape.sub(lambda m: "\\" if m[1] == "\\" else chr(int(m[1], 16)), value).encode("latin-1")
        for name, value in CONSTANT.findall(text)
    }
    strings = Counter(constants[local or listed].decode(errors="replace") for local, listed in USE.findall(text))
    # That is how it spells the OpFPGARegINTEL instruction.
    del strings["__builtin_intel_fpga_reg"]
    return strings


def kept_by_translator(target: Target) -> list[str]:
    """It keeps only a function's first text, and no parameter's buffer location."""
    strings: list[str] = target["annotations"]
    if target["kind"] == "function":
        return strings[:1]
    return [string for string in strings if not string.startswith("{sycl-buffer-location")]


def edits(module: Path, scratch: Path) -> list[tuple[Path, str | None]]:
    """Edited copies of the module, each with a string that the edit put in."""
    listing = ours("lower", module).decode()
    variables = re.findall(r"^ +(%\d+) +variable .*= \{memory", listing, re.MULTILINE)
    jobs: list[tuple[list[str], str | None]] = [
        (["strip"], None),
        (["convert", "--to", "strings"], None),
        (["convert", "--to", "native"], None),
        (["set", "--variable", variables[0] if variables else "*", "peer check"], "peer check"),
    ]
    if variables or module.stem == "plain_kernel":
        attribute = "{max_replicates:77}"
        jobs.append((["set", "--variable", variables[0] if variables else "a", attribute], attribute))
    made = []
    for index, (job, mark) in enumerate(jobs):
        edited = scratch / f"{index}.spv"
        # An edit that misses some of the code must still give a module that the peers can read.
        waived = ["unreached-code", "partial-member", "shared-type"] if job[0] == "set" else []
        allowed = [f"--allow={code}" for code in waived]
        result = run(sys.argv[1], job[0], module, *job[1:], *allowed, "-o", edited)
        if result.returncode == 0:
            made.append((edited, mark))
        elif b"no variable or member matches `*`" not in result.stderr:
            # Only a module with a faulty string, a union's two strings or unknown properties can refuse these.
            refusing = ("quirks", "lookalikes", "wrappers_stripped.emu")
            assert module.parent.name == "rules" or module.stem.startswith(refusing), result.stderr
    return made


def is_valid(module: Path) -> bool:
    return run("spirv-val", module).returncode == 0


def stays_valid(module: Path, edited: Path) -> bool:
    """In a kernel below 1.4 we write a first UserSemantic as the compiler does, with no extension."""
    complaint = run("spirv-val", edited).stderr
    is_old_kernel = module.read_bytes()[5] < 4 and b"OpCapability Kernel" in run("spirv-dis", module).stdout
    return not complaint or (is_old_kernel and b"UserSemantic" in complaint and b"requires" in complaint)


def check(module: Path, scratch: Path, counts: Counter[str]) -> None:
    theirs = translator_strings(module, scratch)
    valid = is_valid(module)
    if theirs is not None and module.stem not in LOSSY:
        expected = Counter(string for target in targets(module) for string in kept_by_translator(target))
        assert theirs == expected, f"only theirs: {theirs - expected}; only ours: {expected - theirs}"
        counts["agree with the translator"] += 1
    for edited, mark in edits(module, scratch) if theirs is not None or valid else []:
        # It refuses the extension that an old shader's first semantic needs.
        if theirs is not None and b"SPV_GOOGLE" not in edited.read_bytes():
            shown = translator_strings(edited, scratch)
            assert shown is not None, f"the translator cannot read edit {edited.name}"
            if mark is not None and not any(mark in string for string in shown):
                # It drops the text of a parameter.
                assert all(it["kind"] == "parameter" for it in targets(edited)), f"the translator lost {mark}"
            counts["edits read by the translator"] += 1
        if valid:
            assert stays_valid(module, edited), f"edit {edited.name}: {run('spirv-val', edited).stderr!r}"
            counts["edits still valid"] += 1


def translated(module: Path, scratch: Path) -> list[str]:
    """The translator's LLVM IR for a module's functions, and its metadata other than debug information."""
    bitcode = scratch / "controls.bc"
    assert run("llvm-spirv-19", "-r", module, "-o", bitcode).returncode == 0, f"it cannot read {module.name}"
    text = run("llvm-dis-19", bitcode, "-o", "-").stdout.decode("latin-1")
    return [line for line in text.splitlines() if re.match(r"define|  br |![0-9]+ = (distinct )?!\{", line)]


def check_controls(scratch: Path) -> None:
    """To the translator, a module with controls set is the one that was compiled with them."""
    folder, edited = FIXTURES / "controls", scratch / "edited.spv"
    for design in ("loops", "kernels"):
        for form in ("emu", "hw"):
            before, after = (folder / f"{design}_{when}.{form}.spv" for when in ("before", "after"))
            ours("set", before, "--rules", folder / f"{design}.toml", "-o", edited)
            assert translated(before, scratch) != translated(after, scratch)
            assert translated(edited, scratch) == translated(after, scratch), f"{after.name} differs"


def check_each_fixture(check_one: Callable[[Path, Path, Counter[str]], None], kinds: int, least: int) -> None:
    """Exits with a failure unless all pass, and each of so many kinds of agreement is seen `least` times."""
    counts: Counter[str] = Counter()
    for module in sorted(FIXTURES.glob("*/*.spv")):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check_one(module, Path(scratch), counts)
            except AssertionError as failure:
                print(f"{module.relative_to(FIXTURES)}: {failure}")
                counts["FAILED"] += 1
    print(", ".join(f"{count} {what}" for what, count in counts.items()))
    # A peer that reads nothing must not pass for agreement.
    sys.exit("FAILED" in counts or len(counts) < kinds or min(counts.values()) < least)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        check_controls(Path(scratch))
    check_each_fixture(check, kinds=3, least=40)


if __name__ == "__main__":
    main()
