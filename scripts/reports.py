"""Holds `report --stated` to six real reports of the back end, one of each form.

Usage: reports.py BINARY FOLDER

They are other people's, so they are kept outside this repository. The figures are those of their own pages.
"""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Kernel:
    m20k: int
    # The line and the II of each. One that is not pipelined has none.
    loops: list[tuple[int, int | None]] = field(default_factory=list)
    # As `described` gives them. Arrays in registers count only if they take blocks.
    memories: list[str] = field(default_factory=list)


@dataclass
class Design:
    family: str
    m20k: int
    kernels: dict[str, Kernel]
    pipes_m20k: list[int] = field(default_factory=list)


def at_one(*lines: int) -> list[tuple[int, int | None]]:
    return [(line, 1) for line in lines]


PROFILER = {"Intel_Internal_Collect_Autorun_Profiling": Kernel(0)}

DESIGNS = {
    "opencl-18.1-saxpy": Design(
        "stratix10",
        2945,
        {
            "SAXPY": Kernel(
                99,
                at_one(13, 17, 21, 25),
                [
                    "local_x:14 stall-free 1x64x64, 4 copies, 13 M20K",
                    "local_y:15 stall-free 1x64x64, 4 copies, 13 M20K",
                ],
            )
        },
    ),
    "opencl-19.4-gemv": Design(
        "arria10",
        546,
        {
            **PROFILER,
            "kernel_aLoader": Kernel(34, at_one(83, 86, 88)),
            "kernel_xLoader": Kernel(18, at_one(131, 134, 136)),
            "kernel_xFeeder": Kernel(1, at_one(183), ["_xFeeder_DB_0_ibuffer:181 stall-free 1x4x64, 1 M20K"]),
            "kernel_Out": Kernel(40, at_one(242, 245, 247), ["_uZ_shreg:232 registers, 64 MLAB"]),
            "kernel_unloader": Kernel(
                0,
                at_one(355, 357, 362),
                ["_Out_unloader_channel_array.s:351 stall-free 8x8x2, 2 pumps, 32 MLAB"],
            ),
        },
        [26, 1, 1, 26],
    ),
    "opencl-2022.2-trmv": Design(
        "stratix10",
        3673,
        {
            **PROFILER,
            "kernel_ALoader": Kernel(118, at_one(74, 77)),
            "kernel_XLoader": Kernel(31, at_one(102, 106, 108)),
            "kernel_XFeeder": Kernel(4, at_one(148), ["_XFeeder_buffer__0_ibuffer:146 stall-free 1x4x2048, 4 M20K"]),
            "kernel_V": Kernel(313, at_one(199, 203, 206), ["_uZ_shreg:192 registers, 128 MLAB"]),
            "kernel_unloader": Kernel(60, at_one(312, 314)),
        },
        [52, 1, 1, 52],
    ),
    "sycl-2023.0-chaos": Design(
        "arria10",
        632,
        {"MainKernel": Kernel(60, [(37, 74)], ["buffer:28 stall-free 1x4x4096, 2 pumps, 7 M20K"])},
    ),
    "sycl-2023.1-bitonic": Design(
        "arria10",
        561,
        {"MainKernel": Kernel(15, [(35, 1), (42, None), *at_one(43, 47, 67)], ["A:32 arbitrated 1x4x64, 2 M20K"])},
    ),
    "sycl-2025.0-dijkstra": Design(
        "agilex7",
        74,
        {
            "DijkstraOptimisedID": Kernel(
                68, at_one(40, 33, 46, 49, 63), ["g_local:31 stall-free 1x4x128, 11 replicates, 11 M20K"]
            )
        },
    ),
}


def described(memory: dict[str, Any]) -> str:
    system = memory["system"]
    shape = "registers"
    if system["kind"] != "registers":
        shape = f"{system['verdict']} {system['banks']}x{system['bank_width']}x{system['depth']}"
    parts = [f"{memory['name']}:{memory['location']['line']} {shape}"]
    factors = {"replicates": "replicates", "private_copies": "copies", "pump": "pumps"}
    parts += [f"{system[key]} {word}" for key, word in factors.items() if (system.get(key) or 1) > 1]
    parts += [f"{system[key]} {key.upper()}" for key in ("m20k", "mlab") if system[key]]
    return ", ".join(parts)


def design_of(module: dict[str, Any]) -> Design:
    def takes_blocks(memory: dict[str, Any]) -> bool:
        return bool(memory["system"]["m20k"] or memory["system"]["mlab"])

    kernels = {
        kernel["name"]: Kernel(
            kernel["total"]["m20k"],
            [(loop["location"]["line"], loop["ii"]) for loop in kernel["loops"]],
            [described(memory) for memory in kernel["memories"] if takes_blocks(memory)],
        )
        for kernel in module["kernels"]
    }
    return Design(module["family"], module["total"]["m20k"], kernels, [pipe["m20k"] for pipe in module["pipes"]])


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"FAILED: {what}\n  found    {found}\n  expected {expected}")


def main() -> None:
    binary, folder = sys.argv[1], Path(sys.argv[2])

    def output(*arguments: str | Path) -> bytes:
        return subprocess.run([binary, *arguments], check=True, stdout=subprocess.PIPE).stdout

    modules = {}
    for name, expected in DESIGNS.items():
        (modules[name],) = json.loads(output("report", "--stated", folder / name, "--format", "json"))["modules"]
        expect(name, design_of(modules[name]), expected)
        for form in ("text", "html"):
            page = output("report", "--stated", folder / name, "--format", form)
            expect(f"{name} is marked as stated in {form}", b"stated" in page, True)
        output("compare", folder / name, folder / name / "reports")

    slow = modules["sycl-2023.0-chaos"]["kernels"][0]["loops"][0]
    expect("the slow loop", [slow["cause"], slow["variable"], slow["latency"]], ["on-chip-memory", "buffer", 346])
    arbitrated = modules["sycl-2023.1-bitonic"]["kernels"][0]["memories"][0]
    expect("the arbitrated memory", arbitrated["system"]["port_mode"], "true-dual")
    print(f"{len(modules)} reports read as their pages show them")


if __name__ == "__main__":
    main()
