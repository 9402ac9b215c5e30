"""Figures, and the limits that they are held to."""

from typing import NamedTuple

# A name, a figure, and the most that it may be.
Check = tuple[str, float, float]


class AtLeast(NamedTuple):
    """A check whose limit is the least that the figure may be."""

    name: str
    value: float
    limit: float


def report(checks: list[Check]) -> int:
    """Prints each figure beside its limit, and returns the exit status."""
    print()
    status = 0
    width = max((len(name) for name, _, _ in checks), default=0)
    for check in checks:
        name, value, limit = check
        if isinstance(check, AtLeast):
            bound, holds = "at least", value >= limit
        else:
            bound, holds = "at most", value <= limit
        print(f"{name:{width}} {value:8.3f}   {bound:8} {limit:<6.4g}", "ok" if holds else "MISSED")
        if not holds:
            status = 1
    return status
