"""Holds spirv-annotate to LLVM 22's own SPIR-V back end, and to a current SPIRV-Tools and glslang. Run by peers.sh.

Usage: peers_current.py BINARY FOLDER_OF_THE_TOOLS
"""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from peers import FIXTURES, check_each_fixture, edits, ours, run

TOOLS = Path(sys.argv[2])

# A decoration as the operands of LLVM's metadata, and the group that it must be.
ATTRIBUTES = {
    'i32 5826, !"MLAB"': "{memory:MLAB}",
    "i32 5827, i32 4": "{numbanks:4}",
    "i32 5828, i32 8": "{bankwidth:8}",
    "i32 5830": "{pump:1}",
    "i32 5831": "{pump:2}",
    "i32 5832, i32 3": "{max_replicates:3}",
    "i32 5833": "{simple_dual_port:1}",
    'i32 5834, !"pair", !"depth"': "{merge:pair:depth}",
    "i32 5835, i32 4, i32 3": "{bank_bits:4,3}",
    "i32 5836, i32 0": "{force_pow2_depth:0}",
}

KERNEL = """target triple = "spirv64-unknown-unknown"
@table = addrspace(1) constant [64 x i32] zeroinitializer{use}
define spir_kernel void @run(ptr addrspace(1) %out) {{
  %value = load volatile i32, ptr addrspace(1) @table
  store i32 %value, ptr addrspace(1) %out
  ret void
}}
{nodes}
"""


def tool(name: str, *arguments: str | Path) -> str:
    result = run(TOOLS / name, *arguments)
    assert result.returncode == 0, f"{name}: {result.stderr!r}"
    return result.stdout.decode(errors="replace")


def is_valid(module: Path) -> bool:
    return run(TOOLS / "spirv-val", module).returncode == 0


def strings(module: Path) -> list[str]:
    listing = json.loads(ours("lower", module, "--sizeinfo", "stored", "--format", "json"))
    return [string for target in listing["modules"][0]["targets"] for string in target["annotations"]]


def decorations(module: Path) -> set[str]:
    """What the disassembler shows of the table's FPGA decorations."""
    return set(re.findall(r"OpDecorate %table (\w+ALTERA.*)", tool("spirv-dis", module)))


def compiled(operands: str | None, module: Path) -> Path:
    """A kernel from llc, whose table has the given decoration or none."""
    use, nodes = (", !spirv.Decorations !0", f"!0 = !{{!1}}\n!1 = !{{{operands}}}") if operands else ("", "")
    source = module.with_suffix(".ll")
    source.write_text(KERNEL.format(use=use, nodes=nodes))
    tool("llc", "-O0", "-filetype=obj", "--spirv-ext=all", source, "-o", module)
    return module


def check_back_end(scratch: Path) -> None:
    """We read each attribute that llc writes, and write it as llc does."""
    bare, edited = compiled(None, scratch / "bare.spv"), scratch / "edited.spv"
    for operands, group in ATTRIBUTES.items():
        theirs = compiled(operands, scratch / "theirs.spv")
        assert strings(theirs) == [group], f"{operands}: {strings(theirs)}"
        ours("set", bare, "--variable", "table", group, "-o", edited)
        assert decorations(theirs) and decorations(theirs) <= decorations(edited), group
        tool("spirv-val", edited)
        # llc declares no capability for them.
        ours("convert", theirs, "--to", "native", "-o", edited)
        tool("spirv-val", edited)


def check_semantics(scratch: Path) -> None:
    """A shader's semantics are read, and those that we write are stripped like glslang's own."""
    shader, bare, back, listing = (scratch / name for name in ("shader.spv", "bare.spv", "back.spv", "listing"))
    source = FIXTURES / "producers/semantics.hlsl"
    for target in ("vulkan1.0", "vulkan1.2"):
        flags = ["-D", "-V", "-S", "vert", "-e", "main", "-fhlsl_functionality1", "--target-env", target]
        tool("glslang", *flags, source, "-o", shader)
        assert sorted(strings(shader)) == ["POSITION0", "SV_POSITION", "TEXCOORD0", "TEXCOORD3"]
        listing.write_bytes(ours("lower", shader))
        ours("strip", shader, "-o", bare)
        ours("apply", bare, listing, "-o", back)
        tool("spirv-val", back)
        tool("spirv-opt", "--strip-nonsemantic", back, "-o", bare)
        tool("spirv-val", bare)
        assert strings(bare) == []


def check_edits(module: Path, scratch: Path, counts: Counter[str]) -> None:
    """The disassembler sees the texts that we do, and a valid module stays valid."""
    if not is_valid(module):
        return
    listing = tool("spirv-dis", module)
    if "OpDecorationGroup" not in listing:
        shown = "".join(strings(module))
        for text in re.findall(r'UserSemantic "([\w ,.]+)"', listing):
            assert text in shown, f"we do not list {text}"
            counts["texts that spirv-dis shows too"] += 1
    # In a kernel below 1.4 we write a first UserSemantic as the compiler does, with no extension.
    is_old_kernel = module.read_bytes()[5] < 4 and "OpCapability Kernel" in listing
    for edited, mark in edits(module, scratch):
        complaint = run(TOOLS / "spirv-val", edited).stderr
        is_excused = is_old_kernel and b"UserSemantic" in complaint and b"requires" in complaint
        assert not complaint or is_excused, f"edit {edited.name}: {complaint!r}"
        assert mark is None or re.search(r"peer check|MaxReplicates\w+ 77|max_replicates:77", tool("spirv-dis", edited))
        counts["edits valid for the current spirv-val"] += 1


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for check in (check_back_end, check_semantics):
            check(Path(scratch))
    check_each_fixture(check_edits, kinds=2, least=10)


if __name__ == "__main__":
    main()
