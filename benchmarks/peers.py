"""`laptime analyze` in turn with xprof-rs, XProf and nsys-ai, on two cores and the same files.

Each is asked where the device's time went, and starts with no cache of its own.
"""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from checks import Check
from formats import KERNELS_PER_STEP, nsight
from inputs import ROOT
from parts import Part, Setup, run_parts
from tile_xplane import tile_xplane
from usage import Command, in_turn, pinned

MAX_SHARE_OF_XPROF_RS = 0.5
KERNELS = 1_000_000
XPLANE_BYTES = 100_000_000


@dataclass(frozen=True)
class Tool:
    name: str
    command: Command  # the input follows it
    computes: str


# DuckDB would try to download its SQLite extension. Unless that is installed, nsys-ai then uses
# Python's sqlite3, and says so.
NSYS_AI_OFFLINE = """
import duckdb, functools, runpy
duckdb.connect = functools.partial(duckdb.connect, config={"autoinstall_known_extensions": False})
runpy.run_module("nsys_ai", run_name="__main__")
"""


def laptimes(setup: Setup) -> list[Tool]:
    computes = (
        "steps, time by operation and shape, causes of idle time, roofline, memory, "
        "the critical path and findings"
    )
    tools = [Tool("laptime analyze", [setup.laptime, "analyze"], computes)]
    if setup.baseline:
        tools.append(Tool("baseline analyze", [setup.baseline, "analyze"], "the same"))
    return tools


def xplane_peers(folder: Path) -> list[Tool]:
    return [
        Tool(
            "xprof-rs get_overview",
            [folder / "xprof-rs", "get_overview"],
            "step time, shares of op time and roofline, from its statistics of every op",
        ),
        Tool("xprof get_overview", [folder / "xprof", "get_overview"], "the same"),
        Tool(
            "xprof-rs get_kernel_stats",
            [folder / "xprof-rs", "get_kernel_stats"],
            "less than the question asks: only the count and time of each kernel's name",
        ),
    ]


def compare(setup: Setup, path: Path, peers: list[Tool]) -> list[float]:
    """Returns our CPU time over each peer's. Only `path` may be in its folder."""

    def remove_caches() -> None:
        for other in set(path.parent.iterdir()) - {path}:
            if other.is_dir():
                shutil.rmtree(other)
            else:
                other.unlink()

    tools = laptimes(setup) + peers
    print(f"  {path.name} has {path.stat().st_size / 1e6:.0f} MB")
    for tool in tools:
        print(f"  {tool.name} computes {tool.computes}")
    commands = {tool.name: ["env", f"TMPDIR={path.parent}", *tool.command, path] for tool in tools}
    with pinned(2):
        usages = in_turn(commands, setup.rounds(5), before_each=remove_caches)
    ratios = []
    for peer, usage in zip(peers, usages[-len(peers) :], strict=True):
        ratios.append(usages[0].cpu / usage.cpu)
        print(f"  Our CPU time over that of {peer.name}: {ratios[-1]:.3f}")
        if "falling back to sqlite3" in usage.message:
            print("  It ran on sqlite3, its slower engine, since DuckDB lacks sqlite_scanner")
    return ratios


def peers_folder(setup: Setup) -> Path:
    if not setup.peers:
        sys.exit("give --peers the bin/ of an environment with pyproject.toml's group trace-peers")
    return setup.peers


def over_xprof_rs(setup: Setup, recording: str, own_programs: bool) -> float:
    peers = xplane_peers(peers_folder(setup))
    source = setup.xplane or ROOT / "tests" / "data" / "jax" / f"{recording}.xplane.pb.zst"
    # With -f, zstd passes on a file that is not compressed.
    space = subprocess.run(["zstd", "-dcf", source], check=True, capture_output=True).stdout
    path = setup.folder / "host.xplane.pb"
    once, twice = (tile_xplane(space, path, n, own_programs).stat().st_size for n in (1, 2))
    times = -(-setup.scaled(XPLANE_BYTES) // (twice - once))
    print(f"  Making {path.name}: {source.name}, {times} times", flush=True)
    return compare(setup, tile_xplane(space, path, times, own_programs), peers)[0]


def many_steps(name: str, recording: str, setup: Setup) -> list[Check]:
    ratio = over_xprof_rs(setup, recording, own_programs=False)
    return [(f"CPU time over xprof-rs's, {name}", ratio, MAX_SHARE_OF_XPROF_RS)]


def many_programs(setup: Setup) -> list[Check]:
    """Hundreds of programs that each run only four times. It has no limit."""
    over_xprof_rs(setup, "gpt-no-graphs", own_programs=True)
    return []


def nsight_report(setup: Setup) -> list[Check]:
    nsys_ai = Tool(
        "nsys-ai summary",
        [peers_folder(setup) / "python", "-c", NSYS_AI_OFFLINE, "summary"],
        "busy and idle time, the heaviest kernels, and the time of each stream",
    )
    compare(setup, nsight(setup.folder, setup.scaled(KERNELS, 5 * KERNELS_PER_STEP)), [nsys_ai])
    return []


PARTS: dict[str, Part] = {
    "xplane-launches": partial(many_steps, "launches", "gpt-no-graphs"),
    "xplane-graphs": partial(many_steps, "graphs", "gpt-scan"),
    "xplane-programs": many_programs,
    "nsight": nsight_report,
}

if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))
