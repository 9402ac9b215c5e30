"""Makes a long XPlane from a short one, by playing its events again and again.

Its programs are kept. With `own_programs` each turn runs copies of them under new ids, as when a
job has many programs and few steps. Fields' numbers are those of xplane.proto.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

from wire import field, fields, header, messages, number

PLANE, NAME, LINE, METADATA, STAT_NAME = 1, 2, 3, 4, 5
EVENT, STAT, METADATA_STAT = 4, 4, 5
ORIGIN_NS, OFFSET_PS, DURATION_PS = 3, 2, 3
UNSIGNED, SIGNED = 3, 4
# These stats tie events to one another, so each turn needs its own values.
IDS = (b"correlation_id", b"scope_range_id", b"run_id", b"flow", b"_p", b"_c")
ID_STRIDE = 10_000
PROGRAMS = b"/host:metadata"
# This plane is left out. It describes only the first turn, and xprof-rs 0.1.3 refuses its ids.
SCOPES = b"/host:__ScopeRangeCallStack__"

# Bytes that are the same in every turn, or a function from the turn to its bytes.
Part = bytes | Callable[[int], bytes]


def stat_names(plane: bytes) -> dict[int, bytes]:
    return {
        number(entry, 1): b"".join(messages(messages(entry, 2)[0], NAME))
        for entry in messages(plane, STAT_NAME)
    }


def strides(planes: list[bytes]) -> tuple[int, dict[bytes, int]]:
    """What each turn adds to events' offsets, and to the stats of each name."""
    times: list[int] = []
    steps: set[int] = set()
    for plane in planes:
        names = stat_names(plane)
        for line in messages(plane, LINE):
            origin = 1000 * number(line, ORIGIN_NS)
            for event in messages(line, EVENT):
                start = origin + number(event, OFFSET_PS)
                times += [start, start + number(event, DURATION_PS)]
                for stat in messages(event, STAT):
                    if names[number(stat, 1)] == b"step_num":
                        steps.add(number(stat, UNSIGNED) or number(stat, SIGNED))
    period = (max(times) - min(times)) // 1000 * 1000 + 10_000
    return period, {
        **dict.fromkeys(IDS, ID_STRIDE),
        b"step_num": len(steps),
        b"device_offset_ps": period,
    }


def event_parts(event: bytes, period: int, by_id: dict[int, int]) -> list[Part]:
    def offset(first: int) -> Part:
        return lambda turn: field(OFFSET_PS, first + turn * period)

    def stat(key: int, tag: int, first: int) -> Part:
        name = field(1, key)
        return lambda turn: field(STAT, name + field(tag, (first + turn * by_id[key]) % 2**64))

    parts: list[Part] = []
    for tag, value, whole in fields(event):
        if tag == OFFSET_PS and isinstance(value, int):
            parts.append(offset(value))
            continue
        if tag == STAT and isinstance(value, bytes) and number(value, 1) in by_id:
            *_, (kind, first, _) = fields(value)
            if kind in (UNSIGNED, SIGNED) and isinstance(first, int):
                parts.append(stat(number(value, 1), kind, first))
                continue
        if parts and isinstance(parts[-1], bytes):
            parts[-1] += whole
        else:
            parts.append(whole)
    return parts


def tiled_line(line: bytes, times: int, period: int, by_id: dict[int, int]) -> bytes:
    """Its fields stay in the order of their numbers."""
    events = [event_parts(event, period, by_id) for event in messages(line, EVENT)]
    tiled = bytearray().join(whole for tag, _, whole in fields(line) if tag < EVENT)
    for turn in range(times):
        for parts in events:
            event = b"".join([part if isinstance(part, bytes) else part(turn) for part in parts])
            tiled += header(EVENT, len(event)) + event
    return bytes(tiled) + b"".join(whole for tag, _, whole in fields(line) if tag > EVENT)


def program_copy(entry: bytes, shift: int) -> bytes:
    """Shifts both its key and its id, which ends its name: "jit_step(7)"."""
    key = field(1, number(entry, 1) + shift)
    (metadata,) = messages(entry, 2)
    name, _, old = messages(metadata, NAME)[0][:-1].rpartition(b"(")
    name += b"(%d)" % (int(old) + shift)
    stats = b"".join(whole for tag, _, whole in fields(metadata) if tag == METADATA_STAT)
    return field(METADATA, key + field(2, key + field(NAME, name) + stats))


def tile_xplane(space: bytes, target: Path, times: int, own_programs: bool = False) -> Path:
    period, by_name = strides(messages(space, PLANE))
    if own_programs:
        (programs,) = (p for p in messages(space, PLANE) if messages(p, NAME) == [PROGRAMS])
        by_name[b"program_id"] = max(number(entry, 1) for entry in messages(programs, METADATA))

    def parts_of(plane: bytes) -> Iterator[bytes]:
        by_id = {i: by_name[name] for i, name in stat_names(plane).items() if name in by_name}
        copies_programs = own_programs and messages(plane, NAME) == [PROGRAMS]
        for tag, value, whole in fields(plane):
            if tag == LINE and isinstance(value, bytes):
                yield field(LINE, tiled_line(value, times, period, by_id))
            elif tag == METADATA and isinstance(value, bytes) and copies_programs:
                yield from (
                    program_copy(value, turn * by_name[b"program_id"]) for turn in range(times)
                )
            else:
                yield whole

    with target.open("wb") as file:
        for tag, plane, whole in fields(space):
            if tag != PLANE or not isinstance(plane, bytes):
                file.write(whole)
            elif messages(plane, NAME) != [SCOPES]:
                parts = list(parts_of(plane))
                file.writelines([header(PLANE, sum(map(len, parts))), *parts])
    return target


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an XPlane that is not compressed")
    parser.add_argument("target", type=Path)
    parser.add_argument("times", type=int)
    parser.add_argument("--own-programs", action="store_true")
    args = parser.parse_args()
    tile_xplane(args.source.read_bytes(), args.target, args.times, args.own_programs)
