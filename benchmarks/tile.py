"""Makes a long PyTorch trace from a short one, by playing its events again and again."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path

FIELD = re.compile(
    rb'("ts": ?|ProfilerStep#|"(?:id|correlation|External id|Python (?:parent )?id)": ?)(\d+)'
)


def repeated(text: bytes, times: int, period_us: int | None = None) -> Iterator[bytes]:
    """The trace's text in pieces, unchanged but for times, steps and ids.

    Each turn begins `period_us` after the last; by default, as soon as that has ended.
    """
    first = text.index(b"[", text.index(b'"traceEvents"'))
    events, last = json.JSONDecoder().raw_decode(text.decode("latin-1"), first)
    timed = [event for event in events if "ts" in event]
    length = max(e["ts"] + e.get("dur", 0) for e in timed) - min(e["ts"] for e in timed)
    steps = len({e["name"] for e in timed if e["name"].startswith("ProfilerStep#")})

    def stride(label: bytes) -> int:
        if label.startswith(b'"ts"'):
            return period_us or int(length) + 10
        return steps if label.startswith(b"ProfilerStep") else 1_000_000

    pieces = FIELD.split(text[first + 1 : last - 1].replace(b"%", b"%%"))
    numbers = [(int(n), stride(label)) for label, n in zip(pieces[1::3], pieces[2::3], strict=True)]
    pieces[2::3] = [b"%d"] * len(numbers)
    template = b"".join(pieces)
    yield text[: first + 1]
    for turn in range(times):
        if turn:
            yield b","
        yield template % tuple([number + turn * step for number, step in numbers])
    yield text[last - 1 :]


def tile(source: Path, target: Path, times: int) -> Path:
    """The source is gzipped. So is the target, if its name says so."""
    with gzip.open(target, "wb", 6) if target.suffix == ".gz" else target.open("wb") as out:
        for piece in repeated(gzip.decompress(source.read_bytes()), times):
            out.write(piece)
    return target
