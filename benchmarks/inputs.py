"""The trace that the benchmarks of reading and of pages share."""

import gzip
import os
from pathlib import Path

from tile import tile

ROOT = Path(__file__).resolve().parent.parent
CORPUS = Path(os.environ.get("LAPTIME_CORPUS", ROOT.parent / "shared" / "corpus"))
REFERENCE = CORPUS / "public" / "kineto" / "owlv2-mi300.json.gz"
EXAMPLE = ROOT / "examples" / "dit-bf16.json.gz"
REFERENCE_BYTES = 60_000_000
GIGABYTE = 1_000_000_000


def times_for(source: Path, size: int) -> int:
    """How often a gzipped trace must be repeated to have at least `size` bytes of JSON."""
    return -(-size // len(gzip.decompress(source.read_bytes())))


def tiled(source: Path, size: int, target: Path) -> Path:
    times = times_for(source, size)
    print(f"  Making {target.name}: {source.name}, {times} times", flush=True)
    return tile(source, target, times)


def reference_trace(folder: Path, chosen: Path | None = None) -> Path:
    """A gzipped trace. Unless one is chosen, it has about 60 MB of JSON."""
    if chosen:
        return chosen
    if REFERENCE.exists():
        return REFERENCE
    return tiled(EXAMPLE, REFERENCE_BYTES, folder / "reference.json.gz")
