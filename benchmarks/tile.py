"""Makes a long PyTorch trace from a short one, by playing its events again and again."""

import gzip
import json
import re
from pathlib import Path

FIELD = re.compile(
    rb'("ts": ?|ProfilerStep#|"(?:id|correlation|External id|Python (?:parent )?id)": ?)(\d+)'
)


def tile(source: Path, target: Path, times: int) -> None:
    """Writes `source` repeated `times` times, keeping its text but for times, steps and ids."""
    text = gzip.decompress(source.read_bytes())
    first = text.index(b"[", text.index(b'"traceEvents"'))
    events, last = json.JSONDecoder().raw_decode(text.decode("latin-1"), first)
    timed = [event for event in events if "ts" in event]
    length = max(e["ts"] + e.get("dur", 0) for e in timed) - min(e["ts"] for e in timed)
    steps = len({e["name"] for e in timed if e["name"].startswith("ProfilerStep#")})

    def stride(label: bytes) -> int:
        if label.startswith(b'"ts"'):
            return int(length) + 10
        return steps if label.startswith(b"ProfilerStep") else 1_000_000

    pieces = FIELD.split(text[first + 1:last - 1])
    numbers = [(int(n), stride(label)) for label, n in zip(pieces[1::3], pieces[2::3])]
    unfinished = target.with_suffix(".tmp")
    with gzip.open(unfinished, "wb", compresslevel=6) as out:
        out.write(text[:first + 1])
        for turn in range(times):
            pieces[2::3] = [b"%d" % (number + turn * step) for number, step in numbers]
            out.write((b"," if turn else b"") + b"".join(pieces))
        out.write(text[last - 1:])
    unfinished.rename(target)
