"""A folder with one source of many kernels, its two modules, and the recording of its run on the host."""

import subprocess
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from .generate.syntax import Statement

# The kernels read memory through other types. Aliasing metadata also crashes the translator on some bit-fields.
COMMON_FLAGS = ["-std=c++20", "-w", "-fno-strict-aliasing", "-fno-crash-diagnostics", f"-I{Path(__file__).parent}"]
DEVICE_FLAGS = ["-fsycl", "-fintelfpga", "-fsycl-device-only", "-fsycl-device-obj=spirv", "-Xshardware"]
HOST_FLAGS = ["-O0", "-fsanitize=undefined", "-fsanitize-trap=undefined"]


class Form(Enum):
    PLAIN = "plain"
    OPTIMISED = "optimised"

    def flags(self) -> list[str]:
        return DEVICE_FLAGS + (["-O2", "-fsycl-early-optimizations"] if self is Form.OPTIMISED else [])


class CompileError(Exception):
    pass


@dataclass(frozen=True)
class Batch:
    folder: Path

    @property
    def source(self) -> Path:
        return self.folder / "kernels.cpp"

    @property
    def recording(self) -> Path:
        """It is written last, so a batch that has one is complete."""
        return self.folder / "recording.txt"

    def module(self, form: Form) -> Path:
        return self.folder / f"{form.value}.spv"

    def build(self, kernels: list[Statement]) -> None:
        self.write(kernels)
        self.compile_modules()
        self.record()

    def build_what_compiles(self, kernels: list[Statement]) -> None:
        """The compiler's own translator gives up on a few valid kernels. Those are left out."""
        try:
            self.build(kernels)
        except CompileError:
            self.build(self.without_failures(kernels))

    def without_failures(self, kernels: list[Statement]) -> list[Statement]:
        self.write(kernels)
        try:
            self.compile_modules()
        except CompileError:
            if len(kernels) <= 1:
                return []
            half = len(kernels) // 2
            return self.without_failures(kernels[:half]) + self.without_failures(kernels[half:])
        return kernels

    def write(self, kernels: list[Statement]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.recording.unlink(missing_ok=True)
        lines = ['#include "kernel.h"', *(line for kernel in kernels for line in kernel.lines())]
        self.source.write_text("\n".join(lines) + "\n")

    def compile_modules(self) -> None:
        for form in Form:
            self.compile(form.flags(), self.module(form))

    def record(self) -> None:
        program = self.folder.resolve() / "host"
        self.compile(HOST_FLAGS, program)
        self.recording.write_bytes(subprocess.run([program], stdout=subprocess.PIPE, check=True).stdout)
        program.unlink()

    def compile(self, flags: list[str], output: Path) -> None:
        command = ["icpx", *COMMON_FLAGS, *flags, self.source.name, "-o", output.name]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise CompileError(result.stderr)
