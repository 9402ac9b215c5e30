"""`laptime bench`, with the registered operators beside the built-in workloads."""

from __future__ import annotations

import os
import sys

from laptime import _core
from laptime._commands import as_bytes
from laptime._errors import Error, issue_warnings
from laptime._results import Bench
from laptime.operators._operation import comma_separated
from laptime.operators._registry import registered


def bench(*workloads: str | list[str], **options: object) -> Bench:
    """How fast, and how exact, are these workloads on this device?

    With none named, it measures the registered operators and their built-in rivals. Each keyword is
    the command line's option of that name, or else an axis: `batch_sizes=[8, 32]`, `dtype="bf16"`,
    `smoke=True`, `output_dir="h100"`. A row that fails raises nothing; see `Bench.passed`.
    """
    operators = list(registered.values())
    operations = {each.of.name: each.of for each in operators if not isinstance(each.of, str)}
    axes = {axis for operation in operations.values() for axis in operation.axes}
    flags = [("--workloads", as_bytes(comma_separated(names))) for names in workloads]
    flags += _flags_for(options, axes)
    default_workloads = list(dict.fromkeys(each.operation_name for each in operators))
    report = _core.run_bench(
        flags, list(operations.values()), operators, default_workloads, sys.executable
    )
    result = Bench(report)
    if result.to_dict().get("interrupted"):
        raise KeyboardInterrupt
    issue_warnings(report.warnings(), stacklevel=2)
    return result


def _flags_for(options: dict[str, object], own_axes: set[str]) -> list[tuple[str, bytes]]:
    """Turns keywords into the command line's options. `own_axes` are of the user's operations."""
    known_flags = _core.bench_flags()
    flags = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        if given is None or (given is False and name not in own_axes):
            continue
        if name == "output":
            raise Error("give output_dir, or call save() on the result")
        if flag not in known_flags or (name in own_axes and name != "dtype"):
            flags.append(("--axis", as_bytes(f"{name}={comma_separated(given)}")))
        elif isinstance(given, os.PathLike):
            flags.append((flag, as_bytes(given)))
        elif given is True:
            flags.append((flag, b""))
        else:
            flags.append((flag, as_bytes(comma_separated(given))))
    return flags
