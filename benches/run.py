"""Times whole processes side by side, and prints the tables of docs/performance.md. Run by run.sh."""

import json
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

OURS, HELPER, FOLDER = (Path(argument).resolve() for argument in sys.argv[1:4])
FIXTURES = Path(__file__).resolve().parent.parent / "fixtures" / "compiled"
ROUNDS = 3
INPUTS = {"1 MB": "g1.spv", "10 MB": "g10.spv", "100 MB": "g100.spv", "compiled": "compiled.spv"}
COMMANDS = ["lower", "lower (JSON)", "apply", "set", "convert", "check", "diff", "controls", "report", "advise"]
PEERS = ["llvm-spirv-19 -r", "spirv-dis", "rspirv"]


@dataclass
class Figure:
    milliseconds: float
    megabytes: float


def run_once(command: str) -> Figure | None:
    """None if the command fails. Exit 1 is a finding or a difference only for us."""
    start = time.perf_counter()
    timed = ["/usr/bin/time", "-f", "%M", *shlex.split(command)]
    result = subprocess.run(timed, cwd=FOLDER, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    figure = Figure((time.perf_counter() - start) * 1000, int(result.stderr.split()[-1]) * 1024 / 1e6)
    return figure if result.returncode == 0 or (result.returncode == 1 and command.startswith(str(OURS))) else None


def measure_once(commands: dict[str, str]) -> dict[str, Figure]:
    return {name: figure for name, command in commands.items() if (figure := run_once(command))}


def measure(commands: dict[str, str], runs: int) -> dict[str, Figure]:
    """Medians. The commands take turns, so that a slow spell of the machine hits them alike."""
    figures = measure_once(commands)
    assert figures.keys() == commands.keys(), "a command failed"
    times: dict[str, list[float]] = {name: [] for name in commands}
    options = ["-N", "-i", "--runs", str(runs), "--prepare", "rm -f out", "--export-json", "times.json"]
    for _ in range(ROUNDS):
        subprocess.run(["hyperfine", *options, *commands.values()], cwd=FOLDER, capture_output=True, check=True)
        for name, result in zip(commands, json.loads((FOLDER / "times.json").read_text())["results"], strict=True):
            times[name] += result["times"]
    return {name: Figure(statistics.median(times[name]) * 1000, figures[name].megabytes) for name in commands}


def measure_module(module: str) -> dict[str, Figure]:
    listing = subprocess.run([OURS, "lower", module], cwd=FOLDER, capture_output=True, check=True).stdout
    (FOLDER / "edit.txt").write_bytes(listing.replace(b"{numbanks:4}", b"{numbanks:8}", 1))
    subprocess.run([OURS, "apply", module, "edit.txt", "-q", "-o", "edited.spv"], cwd=FOLDER, check=True)
    # One array of one instantiation, as a person would retune.
    selection = "tile --in 'stage<float,7,0>'" if module == "compiled.spv" else "taps --in 'stage<*,7>'"
    arguments = [
        f"lower {module} -o out",
        f"lower {module} --format json -o out",
        f"apply {module} edit.txt -o out",
        f"set {module} --variable {selection} {{numbanks:8}} -o out",
        f"convert {module} --to strings -o out",
        f"check {module}",
        f"diff {module} edited.spv",
        f"controls {module} -o out",
        f"report {module} --format json -o out",
        f"advise {module} --format json -o out",
    ]
    ours = {name: f"{OURS} {each}" for name, each in zip(COMMANDS, arguments, strict=True)}
    figures = measure({"cp": f"cp {module} out"} | ours, runs=3)
    # With friendly names, spirv-dis takes minutes over names that repeat.
    peers = [
        f"llvm-spirv-19 -r {module} -o out",
        f"spirv-dis --raw-id {module} -o out",
        f"{HELPER} rspirv {module} out",
    ]
    return figures | measure_once(dict(zip(PEERS, peers, strict=True)))


def table(title: str, columns: list[str], rows: dict[str, list[str]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def large_modules() -> None:
    results = {label: measure_module(module) for label, module in INPUTS.items()}
    columns = [f"{label} ({(FOLDER / module).stat().st_size / 1e6:.1f})" for label, module in INPUTS.items()]
    names = ["cp", *COMMANDS, *PEERS]

    def row(name: str, field: str) -> list[str]:
        return [f"{getattr(each[name], field):,.1f}" if name in each else "refuses" for each in results.values()]

    table("Milliseconds", columns, {f"`{name}`": row(name, "milliseconds") for name in names})
    table("Peak MB", columns, {f"`{name}`": row(name, "megabytes") for name in names[1:]})
    small, large = results["10 MB"], results["100 MB"]
    ratios = {
        f"`{name}`": [
            f"{large[name].milliseconds / large['cp'].milliseconds:.1f}",
            f"{large[name].milliseconds / small[name].milliseconds:.1f}",
            f"{large[name].megabytes / small[name].megabytes:.1f}",
        ]
        for name in COMMANDS
    }
    table("At 100 MB", ["Times `cp`", "Times its time at 10 MB", "Times its memory at 10 MB"], ratios)
    pairs = [("lower", PEERS[0]), ("report", PEERS[0]), ("apply", "rspirv")]
    speedups = {
        f"`{name}` than `{peer}`": [
            f"{each[peer].milliseconds / each[name].milliseconds:.0f}" if peer in each else "refuses"
            for each in results.values()
        ]
        for name, peer in pairs
    }
    table("Times faster", list(INPUTS), speedups)
    advising = [f"{each['advise'].milliseconds / each['report'].milliseconds:.1f}" for each in results.values()]
    table("Times as long", list(INPUTS), {"`advise` as `report`": advising})


def whole_module_edits() -> None:
    listing = subprocess.run([OURS, "lower", "g100.spv"], cwd=FOLDER, capture_output=True, check=True).stdout
    (FOLDER / "edit.txt").write_bytes(listing.replace(b"{numbanks:4}", b"{numbanks:8}"))
    commands = {
        "`cp`": "cp g100.spv out",
        "`set` of an array in every function": f"{OURS} set g100.spv --variable taps {{numbanks:8}} -q -o out",
        "`apply` of a change to every array": f"{OURS} apply g100.spv edit.txt -q -o out",
        "`diff` with another build": f"{OURS} diff g100.spv g100-other.spv",
    }
    figures = measure(commands, runs=3)
    rows = {
        name: [f"{each.milliseconds:,.1f}", f"{each.milliseconds / figures['`cp`'].milliseconds:.1f}"]
        for name, each in figures.items()
    }
    table("Every target, at 100 MB", ["Milliseconds", "Times `cp`"], rows)


def small_modules() -> None:
    many = FOLDER / "many"
    shutil.rmtree(many, ignore_errors=True)
    many.mkdir()
    # Those that the translator can read.
    designs = [
        "average",
        "builtins",
        "call_graph",
        "every_attribute",
        "fir",
        "line_buffer",
        "matrix_tile",
        "rom_tables",
    ]
    for index in range(1000):
        shutil.copy(FIXTURES / f"{designs[index % len(designs)]}.hw.spv", many / f"{index}.spv")
    one = FIXTURES / "average.emu.spv"
    figures = measure({"`cat`, 19 kB": f"cat {one}", "`lower`, 19 kB": f"{OURS} lower {one}"}, runs=200)
    snapshot = [str(OURS), "snapshot", "many", "--snapshots", "snapshots"]
    subprocess.run([*snapshot, "--update"], cwd=FOLDER, capture_output=True, check=True)
    commands = {
        "`lower`, 1,000 modules": f"{OURS} lower many",
        "The same with `--jobs 1`": f"{OURS} lower many --jobs 1",
        "`snapshot`, 1,000 modules": shlex.join(snapshot),
    }
    figures |= measure(commands, runs=5)
    loop = "sh -ec 'for f in many/*; do llvm-spirv-19 -r $f -o out; done'"
    figures |= measure_once({"A shell loop over `llvm-spirv-19 -r`": loop})
    table(
        "Small modules", ["Milliseconds"], {name: [f"{figure.milliseconds:,.2f}"] for name, figure in figures.items()}
    )


def building_and_profiling() -> None:
    for megabytes in (10, 100):
        to_strings = ["convert", f"g{megabytes}.spv", "--to", "strings", "-o", f"strings{megabytes}.spv"]
        subprocess.run([OURS, *to_strings], cwd=FOLDER, check=True)
    link, woven = "icpx -fsycl -fintelfpga accesses.o -o out", "env SPIRV_ANNOTATE_PROFILE=out ./woven"
    weave = {megabytes: f"{HELPER} weave strings{megabytes}.spv out out.map" for megabytes in (10, 100)}
    pairs = {
        "An emulator link under `build --check`, against the link alone": (link, f"{OURS} build --check -- {link}"),
        "Weaving 100 MB, against `cp`": ("cp strings100.spv out", weave[100]),
        "Weaving 100 MB, against 10 MB": (weave[10], weave[100]),
        "A woven single task, against the plain one": ("./plain", woven),
        "A woven NDRange kernel, against the plain one": ("./plain group", f"{woven} group"),
    }
    compare("Building and profiling", pairs)


def partial_and_hostile_work() -> None:
    report, advise = (f"{OURS} {command} compiled.spv --format json -o out" for command in ("report", "advise"))
    one_kernel = "--kernel 'dsp::Pipeline<float, 7>'"
    search = {keys: f"{OURS} report search{keys}.spv -o out" for keys in (3200, 32000)}
    rule = '[[rule]]\nvariable = "{}"\nin = "stage<*,7>"\nadd = "{{numbanks:8}}"\noptional = true\n'
    (FOLDER / "one.toml").write_text(rule.format("taps"))
    (FOLDER / "many.toml").write_text("".join(rule.format(f"absent{index}") for index in range(200)))
    one_rule, many_rules = (f"{OURS} set g100.spv --rules {name}.toml -q -o out" for name in ("one", "many"))
    pairs = {
        "200 optional rules that match nothing, against one that does, at 100 MB": (one_rule, many_rules),
        "`report` of one of 280 kernels, against all": (report, f"{report} {one_kernel}"),
        "`advise` of one, against all": (advise, f"{advise} {one_kernel}"),
        "`report` of a search with two exits, unrolled 32,000 times against 3,200": (search[3200], search[32000]),
    }
    compare("Asking for less, and for more", pairs)


def exploring() -> None:
    source = Path(__file__).resolve().parent / "explore.cpp"
    device = f"icpx -fsycl -fintelfpga -fsycl-device-only -fsycl-device-obj=spirv -Xshardware {source}"
    explore = {}
    for kernels in (1, 10):
        subprocess.run(shlex.split(f"{device} -DKERNELS={kernels} -o explore{kernels}.spv"), cwd=FOLDER, check=True)
        explore[kernels] = f"{OURS} explore explore{kernels}.spv --format json -o out"
    pairs = {
        "`explore` of a kernel with 6 loops and 4 arrays, against its device compile": (f"{device} -o out", explore[1]),
        "`explore` of ten such kernels, against one": (explore[1], explore[10]),
    }
    compare("Exploring", pairs)


def compare(title: str, pairs: dict[str, tuple[str, str]]) -> None:
    rows = {}
    for name, (plain, ours) in pairs.items():
        figures = measure({"plain": plain, "ours": ours}, runs=2)
        before, after = figures["plain"].milliseconds, figures["ours"].milliseconds
        rows[name] = [f"{before:,.1f}", f"{after:,.1f}", f"{after / before:.2f}"]
    table(title, ["Milliseconds against", "Milliseconds", "Times"], rows)


if __name__ == "__main__":
    large_modules()
    whole_module_edits()
    small_modules()
    partial_and_hostile_work()
    exploring()
    building_and_profiling()
