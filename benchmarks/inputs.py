"""The trace that the benchmarks of reading and of pages share."""

import os
from pathlib import Path

from tile import tile

ROOT = Path(__file__).resolve().parent.parent
CORPUS = Path(os.environ.get("LAPTIME_CORPUS", ROOT.parent / "shared" / "corpus"))
REFERENCE = CORPUS / "public" / "kineto" / "owlv2-mi300.json.gz"
EXAMPLE = ROOT / "examples" / "dit-bf16.json.gz"
TILES = 17  # of the reference, which make 1 GB


def tiled(source: Path, times: int, work: Path) -> Path:
    target = work / source.name.replace(".json", f"-x{times}.json")
    if not target.exists():
        print(f"Making {target}", flush=True)
        tile(source, target, times)
    return target


def reference_trace(work: Path) -> Path:
    """About 60 MB of JSON."""
    return REFERENCE if REFERENCE.exists() else tiled(EXAMPLE, 48, work)
