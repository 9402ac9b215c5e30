"""The command line that the benchmarks of traces share. Each is a table of parts."""

import argparse
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from checks import Check, report


@dataclass(frozen=True)
class Setup:
    """The options, and an empty folder for one part's inputs."""

    folder: Path
    laptime: Path
    baseline: Path | None
    trace: Path | None
    xplane: Path | None
    peers: Path | None
    scale: float
    max_rounds: int

    def scaled(self, size: int, least: int = 1) -> int:
        return max(least, round(size * self.scale))

    def rounds(self, usual: int) -> int:
        return min(usual, self.max_rounds)


Part = Callable[[Setup], list[Check]]


def run_parts(description: str | None, parts: Mapping[str, Part]) -> int:
    parser = argparse.ArgumentParser(description=description, epilog=f"Parts: {', '.join(parts)}.")
    add = parser.add_argument
    add("laptime", type=Path)
    add("--only", nargs="+", default=["*"], metavar="PART", help="run these; * matches any text")
    add("--work", type=Path, help="where large inputs go, each until its part ends")
    add("--baseline", type=Path, help="another laptime, such as a past release, to time as well")
    add("--trace", type=Path, help="a gzipped PyTorch trace, in place of owlv2-mi300")
    add("--xplane", type=Path, help="an XPlane to tile for the peers, in place of the repository's")
    add("--peers", type=Path, metavar="FOLDER", help="where xprof-rs, xprof and nsys-ai are")
    add("--scale", type=float, default=1, help="for a quick trial, shrink inputs by this factor")
    add("--max-rounds", type=int, default=100, metavar="N", help="run no command more often")
    options = vars(parser.parse_args())
    only, work = options.pop("only"), options.pop("work")
    for pattern in only:
        if not any(fnmatch(name, pattern) for name in parts):
            parser.error(f"no part matches {pattern}; there are {', '.join(parts)}")
    if work:
        work.mkdir(parents=True, exist_ok=True)
    for program in "laptime", "baseline":
        if options[program]:
            options[program] = options[program].absolute()

    checks: list[Check] = []
    for name, part in parts.items():
        if any(fnmatch(name, pattern) for pattern in only):
            print(f"\n{name}", flush=True)
            with tempfile.TemporaryDirectory(dir=work) as folder:
                checks += part(Setup(Path(folder), **options))
    return report(checks)
