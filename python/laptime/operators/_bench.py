"""`laptime bench`, with the registered operators beside the built-in workloads."""

from __future__ import annotations

import os
import sys

from laptime import _core
from laptime._commands import as_bytes, with_warnings
from laptime._errors import Error
from laptime._results import Bench
from laptime.operators._operation import as_list
from laptime.operators._registry import registered


def bench(*workloads: str | list[str], **options: object) -> Bench:
    """How fast, and how exact, are these workloads on this device?

    With none named, it measures the registered operators and their built-in rivals. Each keyword is
    the command line's option of that name, or else an axis: `batch_sizes=[8, 32]`, `dtype="bf16"`,
    `smoke=True`, `output_dir="h100"`. A row that fails raises nothing; see `Bench.passed`.
    """
    operators = list(registered.values())
    operations = {one.of.name: one.of for one in operators if not isinstance(one.of, str)}
    axes = {axis for operation in operations.values() for axis in operation.axes}
    known = _core.bench_flags()
    flags = [("--workloads", as_bytes(as_list(names))) for names in workloads]
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        if given is None or (given is False and name not in axes):
            continue
        if name == "output":
            raise Error("give output_dir, or call save() on the result")
        if flag not in known or (name in axes and name != "dtype"):
            flags.append(("--axis", as_bytes(f"{name}={as_list(given)}")))
        elif isinstance(given, os.PathLike):
            flags.append((flag, as_bytes(given)))
        else:
            flags.append((flag, b"" if given is True else as_bytes(as_list(given))))
    usual = list(dict.fromkeys(one.operation_name for one in operators))
    result = Bench(
        _core.run_bench(flags, list(operations.values()), operators, usual, sys.executable)
    )
    if result.to_dict().get("interrupted"):
        raise KeyboardInterrupt
    return with_warnings(result, stacklevel=3)
