"""The parts of profile.sh that read JSON or call OpenCL. The first argument names a job in `JOBS`."""

import ctypes
import json
import os
import signal
import struct
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Fewer would mean that the fixtures have stopped running, and that nothing is being judged.
FEWEST_JUDGED_LINES = 40
FEWEST_JUDGED_LOOPS = 100

# These have no build for the emulator, but run on it once they are converted.
RUNNABLE_HARDWARE = ("trips_hardware.spv", "nests_hardware.spv")

# A kernel that waits on a pipe spins, so it is stopped by the processor time that it takes.
CPU_SECONDS_TO_RUN = 1
SECONDS_TO_RUN = 10


def run_json(*command: str) -> Json:
    result: Json = json.loads(subprocess.run([*command, "--format", "json"], capture_output=True, check=True).stdout)
    return result


def pair(counts: Json) -> str:
    return f"{counts['loads']}/{counts['stores']}"


def compare(binary: str, profile: str, expected: str) -> None:
    """The rows of a profile are those of the file, which may leave out a memory's banks."""
    measured = run_json(binary, "profile", profile)
    wanted = {line for line in Path(expected).read_text().splitlines() if line and not line.startswith("#")}
    rows = {f"{function['name']} | {function['calls']}" for function in measured["functions"]}
    for kernel in measured["kernels"]:
        rows.add(f"{kernel['name']} | {kernel['launches']}")
        for memory in kernel["memories"]:
            row = f"{kernel['name']} | {memory['name']} | {pair(memory)} | {memory['out_of_bounds']}"
            rows.add(row if row in wanted else f"{row} | {' '.join(map(pair, memory['banks'] or []))}")
    if rows != wanted:
        sys.exit(f"measured: {sorted(rows - wanted)}\nexpected: {sorted(wanted - rows)}")


def place(item: Json) -> str | None:
    """A profile's paths are cleaned, and a report's are as the compiler gave them."""
    location = item["location"]
    return f"{Path(location['file']).name}:{location['line']}" if location else None


def banks_in(runs: list[list[int]]) -> set[int]:
    return {bank for first, last in runs for bank in range(first, last + 1)}


def judged_lines(module: str, report: Json, profile: Json) -> int:
    """Exits if a line touched a bank that the report rules out for it. Returns how many lines had banks."""
    measured = {kernel["name"]: kernel for kernel in profile["kernels"]}
    lines = 0
    for kernel in report["kernels"]:
        for memory, ran in zip(kernel["memories"], measured[kernel["name"]]["memories"], strict=True):
            for line in ran["lines"] if memory["bank_sites"] else []:
                sites = [site for site in memory["sites"] if place(site) == place(line)]
                allowed = {bank for site in sites for bank in banks_in(site["banks"])}
                if not banks_in(line["banks"]) <= allowed and pair(memory["unresolved"]) == "0/0":
                    sys.exit(f"{module}: {kernel['name']}: {memory['name']}: {line}, but report allows {allowed}")
                lines += 1
            for bank, (sites, counts) in enumerate(zip(memory["bank_sites"] or [], ran["banks"] or [], strict=False)):
                if any(counts[access] and not sites[access] for access in ("loads", "stores")):
                    sys.exit(f"{module}: {kernel['name']}: {memory['name']}: bank {bank} has {counts}, not {sites}")
    return lines


def loops_by_line(loops: list[Json]) -> dict[str, list[Json]]:
    groups = defaultdict(list)
    for loop in loops:
        if line := place(loop):
            groups[line].append(loop)
    return groups


def is_as_controls_says(ran: Json, predicted: Json, cut: int) -> bool | None:
    """None if it predicts nothing. `cut` launches crashed or hung, and each may have cut a run short."""
    trips, total = predicted["trip_count"], predicted["total_trips"]
    if trips is not None:
        return bool((ran["runs"] - cut) * trips <= ran["iterations"] <= ran["runs"] * trips)
    return bool(ran["iterations"] > 0 and ran["iterations"] % total == 0) if total and not cut else None


def is_as_report_says(ran: list[Json], instances: list[Json]) -> bool | None:
    """A profile sums over the calls of a function, and a report rounds the mean of each."""
    if not instances or any(instance["trips_from"] != "code" or instance["trips"] is None for instance in instances):
        return None
    # A line does not tell the loops of a nest apart.
    if len({loop["depth"] for loop in ran}) > 1:
        return None
    trips = [instance["trips"] for instance in instances]
    mean = sum(loop["iterations"] for loop in ran) / sum(loop["runs"] for loop in ran)
    return bool(min(trips) - 0.5 <= mean <= max(trips) + 0.5)


def judged_loops(module: str, controls: Json, report: Json, profile: Json) -> int:
    """Exits if a loop made other trips than are predicted. Returns how many loops ran and had a prediction."""
    by_id = {loop["id"]: loop for loop in controls["loops"]}
    reported = {kernel["name"]: loops_by_line(kernel["loops"]) for kernel in report["kernels"]}
    judged = 0
    for kernel in profile["kernels"]:
        cut = kernel["launches"] - kernel["finished"]
        for line, ran in loops_by_line([loop for loop in kernel["loops"] if loop["runs"]]).items():
            instances = [] if cut else reported[kernel["name"]].get(line, [])
            verdicts = [is_as_controls_says(loop, by_id[loop["id"]], cut) for loop in ran]
            verdicts.append(is_as_report_says(ran, instances))
            if False in verdicts:
                predicted = [by_id[loop["id"]] for loop in ran] + instances
                sys.exit(f"{module}: {kernel['name']}: measured {ran}, but predicted {predicted}")
            judged += True in verdicts
    return judged


def judged(binary: str, profile: str, module: str) -> tuple[int, int]:
    """How many lines had their banks judged, and how many their loops."""
    controls, report = (run_json(binary, command, module)["modules"][0] for command in ("controls", "report"))
    measured = run_json(binary, "profile", profile)
    return judged_lines(module, report, measured), judged_loops(module, controls, report, measured)


def verdict(lines: int, loops: int) -> str:
    return f"{lines} lines touched only banks that report allows, and {loops} loops made the predicted trips"


def judge(binary: str, profile: str, module: str) -> None:
    lines, loops = judged(binary, profile, module)
    print(f"  {verdict(lines, loops)}")
    if not (lines and loops):
        sys.exit("nothing was judged")


def compact(profile: str, output: str) -> None:
    """Drops the unused end of each chunk."""
    data = Path(profile).read_bytes()
    kept, at = bytearray(data[:40].ljust(4096, b"\0")), 4096
    while at < len(data):
        kind, size, used = struct.unpack_from("<3Q", data, at)
        kept += struct.pack("<3Q", kind, used, used) + data[at + 24 : at + used]
        at += size
    struct.pack_into("<Q", kept, 24, len(kept))
    Path(output).write_bytes(kept)


class Emulator:
    """Just enough OpenCL to launch a kernel that has no host program."""

    ACCELERATOR, COPY_HOST_POINTER, ARGUMENT_COUNT = 8, 32, 0x1191

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libOpenCL.so.1")
        platforms, count, self.device = (ctypes.c_void_p * 8)(), ctypes.c_uint(), ctypes.c_void_p()
        self.call("clGetPlatformIDs", 8, platforms, ctypes.byref(count))
        for platform in platforms[: count.value]:
            if self.call("clGetDeviceIDs", platform, self.ACCELERATOR, 1, ctypes.byref(self.device), 0) == 0:
                self.platform = platform
                break
        self.context = self.create("clCreateContext", 0, 1, ctypes.byref(self.device), 0, 0)
        self.queue = self.create("clCreateCommandQueueWithProperties", self.context, self.device, 0)

    def call(self, name: str, *arguments: Any, result: Any = ctypes.c_int) -> Any:
        function = getattr(self.library, name)
        function.restype = result
        return function(*(ctypes.c_size_t(each) if isinstance(each, int) else each for each in arguments))

    def create(self, name: str, *arguments: Any) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.call(name, *arguments, 0, result=ctypes.c_void_p))

    def kernels(self, module: bytes) -> Iterator[ctypes.c_void_p]:
        # The emulator is of OpenCL 1.2, where SPIR-V is an extension.
        name, address = b"clCreateProgramWithILKHR", ctypes.c_void_p
        found = self.call("clGetExtensionFunctionAddressForPlatform", self.platform, name, result=address)
        create = ctypes.CFUNCTYPE(address, address, ctypes.c_char_p, ctypes.c_size_t, address)(found)
        program = address(create(self.context, module, len(module), None))
        if self.call("clBuildProgram", program, 0, 0, 0, 0, 0) == 0:
            kernels, count = (ctypes.c_void_p * 256)(), ctypes.c_uint()
            self.call("clCreateKernelsInProgram", program, 256, kernels, ctypes.byref(count))
            yield from map(ctypes.c_void_p, kernels[: count.value])

    def set_argument(self, kernel: ctypes.c_void_p, index: int) -> None:
        """Every number is small, so that an index taken from one is likely to be in bounds."""
        numbers, value = struct.pack("<7i", 0, 1, 2, 3, 1, 3, 2) * 150_000, struct.pack("<q", 3) * 64
        buffer = self.create("clCreateBuffer", self.context, self.COPY_HOST_POINTER, len(numbers), numbers)
        # The emulator does not say what an argument is, but takes only what fits: local memory, a value or a buffer.
        choices = [(4096, 0), *((size, value) for size in range(1, len(value))), (8, ctypes.byref(buffer))]
        any(self.call("clSetKernelArg", kernel, index, size, choice) == 0 for size, choice in choices)

    def launch(self, kernel: ctypes.c_void_p) -> None:
        count, one = ctypes.c_uint(), ctypes.c_size_t(1)
        self.call("clGetKernelInfo", kernel, self.ARGUMENT_COUNT, 4, ctypes.byref(count), 0)
        for index in range(count.value):
            self.set_argument(kernel, index)
        self.call("clEnqueueNDRangeKernel", self.queue, kernel, 1, 0, ctypes.byref(one), 0, 0, 0, 0)
        self.call("clFinish", self.queue)


def launch_all(module: str, *host: str) -> None:
    """Fails if the emulator cannot build the module. With no host part, only builds it."""
    for library in ("./linked.so", *host):
        ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    emulator = Emulator()
    kernels = list(emulator.kernels(Path(module).read_bytes()))
    if not kernels:
        sys.exit(1)
    print("built", flush=True)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_TO_RUN)
    signal.alarm(SECONDS_TO_RUN)
    for kernel in kernels if host else []:
        emulator.launch(kernel)


def is_built(*arguments: str) -> bool:
    """A kernel may crash or hang on made-up arguments. What it counted until then is judged all the same."""
    command = ["timeout", "-s", "KILL", "300", sys.executable, __file__, "launch", *arguments]
    return b"built" in subprocess.run(command, capture_output=True, check=False).stdout


def succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def fixtures(binary: str, weaver: str, repository: str) -> None:
    # A link would supply these.
    itt = "".join(f"void __itt_offload_wi_{event}_wrapper(void) {{}}" for event in ("start", "finish"))
    elsewhere = "int _Z9elsewherei(int n) { return n; }"
    subprocess.run(["gcc", "-shared", "-x", "c", "-", "-o", "linked.so"], input=(itt + elsewhere).encode(), check=True)
    # It is the assembler that reads the maps, so one compile serves all modules.
    subprocess.run(["gcc", "-S", "-fPIC", '-DMAPS="maps"', f"{repository}/src/measure/profile/host.c"], check=True)
    lines = loops = ran = validated = 0
    for module in map(str, sorted(Path(repository, "fixtures").glob("*/*.spv"))):
        # Banks for every array that will take them give more to judge. A hardware link's form is refused.
        plain = Path(module).name
        banked = ["set", module, "--variable", "*", "--remove", "register", "{numbanks:4}{bankwidth:4}"]
        edits = [banked] * module.endswith(".emu.spv") + [["convert", module, "--to", "strings"]]
        if module.endswith(".hw.spv") or not any(succeeds(binary, *edit, "-o", plain) for edit in edits):
            continue
        if not succeeds(weaver, "weave", plain, "woven.spv", "maps"):
            continue
        if succeeds("spirv-val", plain):
            subprocess.run(["spirv-val", "woven.spv"], check=True)
            validated += 1
        if not module.endswith((".emu.spv", *RUNNABLE_HARDWARE)) or not Path("maps").stat().st_size:
            continue
        subprocess.run(["gcc", "-shared", "host.s", "-o", "host.so"], check=True)
        if is_built("woven.spv", "./host.so"):
            more_lines, more_loops = judged(binary, os.environ["SPIRV_ANNOTATE_PROFILE"], plain)
            lines, loops, ran = lines + more_lines, loops + more_loops, ran + 1
        elif is_built(plain):
            sys.exit(f"{module}: the emulator builds it, but not once it is woven")
        else:
            print(f"  the emulator cannot build {plain}, woven or not")
    print(f"  {validated} modules stayed valid; {ran} ran; {verdict(lines, loops)}")
    if lines < FEWEST_JUDGED_LINES or loops < FEWEST_JUDGED_LOOPS or not validated:
        sys.exit("too little was judged")


JOBS: dict[str, Callable[..., None]] = {
    "compare": compare,
    "judge": judge,
    "compact": compact,
    "launch": launch_all,
    "fixtures": fixtures,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](*sys.argv[2:])
