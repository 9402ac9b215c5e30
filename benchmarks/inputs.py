"""The trace that the benchmarks of reading and of pages share."""

import json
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


def distinct_lines(path: Path, lines: int, first_size: int, microseconds: int) -> Path:
    """One step in which every product has a shape of its own."""
    events: list[dict[str, object]] = []

    def add(category: str, name: str, start: int, length: int, **args: object) -> None:
        pid = 0 if category == "kernel" else 1
        event = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": 1}
        events.append({**event, "ts": start, "dur": length, "args": args})

    add("user_annotation", "ProfilerStep#0", 0, lines * microseconds + 10)
    for i in range(lines):
        start = 1 + i * microseconds
        shapes = {"Input Dims": [[first_size + i, 64], [64, 64]], "Input type": ["float", "float"]}
        add("cpu_op", "aten::mm", start, 4, **shapes)
        add("cuda_runtime", "cudaLaunchKernel", start + 1, 1, correlation=i + 1)
        add("kernel", "gemm", start + 5, microseconds, correlation=i + 1, device=0, stream=7)
    path.write_text(json.dumps({"traceEvents": events}))
    return path
