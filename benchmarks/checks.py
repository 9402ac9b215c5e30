"""Figures, and the limits that they are held to."""

Check = tuple[str, float, float]


def report(checks: list[Check]) -> int:
    """Prints each figure beside its limit, and returns the exit status."""
    print()
    for name, value, limit in checks:
        outcome = "ok" if value <= limit else "MISSED"
        print(f"{name:34} {value:8.3f}   at most {limit:<6.4g} {outcome}")
    return 0 if all(value <= limit for _, value, limit in checks) else 1
