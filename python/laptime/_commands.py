"""The reporting commands. Each keyword is the command line's option of that name.

They release the GIL while they work, raise `Error` for unusable input, and give each of their
warnings as an `InputWarning`.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from laptime import _core
from laptime._errors import Error, issue_warnings
from laptime._executors import ExecutorLike, mapper_for
from laptime._results import Analysis, Comparison, Diff, History, Prediction, Result, Steps

PathLike = str | bytes | os.PathLike[str]
ResultType = TypeVar("ResultType", bound=Result)


def analyze(
    *paths: PathLike | Iterable[PathLike],
    step: str | None = None,
    skip: int | None = None,
    stage: str | None = None,
    kind: str | None = None,
    rank: int | None = None,
    kernel_patterns: PathLike | None = None,
    device_spec: PathLike | None = None,
    threads: int | None = None,
    top: int | None = None,
    executor: ExecutorLike | None = None,
    save: PathLike | None = None,
) -> Analysis:
    """Where did this run's time go? Several paths are the ranks of one job.

    `executor` reads the files: any `concurrent.futures` executor, or "ray". Its workers need
    laptime, and the files at the same paths. `save` also stores the profile, as a baseline.
    """
    return _run("analyze", Analysis, **locals())


def diff(
    a: PathLike,
    b: PathLike,
    *,
    threshold: float | str | None = None,
    whole: bool = False,
    fail_above: float | str | None = None,
    allow: str | Sequence[str] | None = None,
    set: Mapping[str, object] | None = None,
    metric: str | None = None,
    decimal: str | None = None,
    step: str | None = None,
    skip: int | None = None,
    stage: str | None = None,
    kind: str | None = None,
    rank: int | None = None,
    kernel_patterns: PathLike | None = None,
    device_spec: PathLike | None = None,
    threads: int | None = None,
    top: int | None = None,
    executor: ExecutorLike | None = None,
    logs: bool = False,
    pattern: str | None = None,
    tag: str | None = None,
    tflops_per_step: float | None = None,
    device: str | None = None,
    dtype: str | None = None,
) -> Diff:
    """Why is B slower than A? Each is a run's traces, its log, its record or a benchmark's result.

    `threshold` and `fail_above` are fractions, as 0.05, or text, as "5%".
    """
    options = dict(locals())
    return _run("diff", Diff, (options.pop("a"), options.pop("b")), **options)


def compare(
    *paths: PathLike | Iterable[PathLike],
    baseline: PathLike | None = None,
    allow: str | Sequence[str] | None = None,
    set: Mapping[str, object] | None = None,
    price: Mapping[str, float] | None = None,
    metric: str | None = None,
    decimal: str | None = None,
    threshold: float | str | None = None,
    whole: bool = False,
    step: str | None = None,
    skip: int | None = None,
    stage: str | None = None,
    kind: str | None = None,
    rank: int | None = None,
    kernel_patterns: PathLike | None = None,
    device_spec: PathLike | None = None,
    threads: int | None = None,
    top: int | None = None,
    executor: ExecutorLike | None = None,
    logs: bool = False,
    pattern: str | None = None,
    tag: str | None = None,
    tflops_per_step: float | None = None,
    device: str | None = None,
    dtype: str | None = None,
) -> Comparison:
    """Which of these runs is best, and is that a fair claim? A path may hold several.

    `set` is like `{"h100.devices": 8}`, and `price` like `{"h100": 2.5}`.
    """
    return _run("compare", Comparison, **locals())


def history(
    *paths: PathLike | Iterable[PathLike],
    threshold: float | str | None = None,
    set: Mapping[str, object] | None = None,
    metric: str | None = None,
    decimal: str | None = None,
    whole: bool = False,
    step: str | None = None,
    skip: int | None = None,
    stage: str | None = None,
    kind: str | None = None,
    rank: int | None = None,
    kernel_patterns: PathLike | None = None,
    device_spec: PathLike | None = None,
    threads: int | None = None,
    top: int | None = None,
    logs: bool = False,
    pattern: str | None = None,
    tag: str | None = None,
    tflops_per_step: float | None = None,
    device: str | None = None,
    dtype: str | None = None,
) -> History:
    """When did these runs become slower or faster, and why? A path may be a folder of them."""
    return _run("history", History, **locals())


def predict(
    *paths: PathLike | Iterable[PathLike],
    graphs: bool = False,
    speed_up: Mapping[str, float] | None = None,
    dtype: str | None = None,
    batch: str | None = None,
    device: str | None = None,
    layout: str | int | None = None,
    gpus_per_node: int | None = None,
    network_gbps: float | None = None,
    plan: PathLike | None = None,
    step: str | None = None,
    skip: int | None = None,
    kind: str | None = None,
    rank: int | None = None,
    kernel_patterns: PathLike | None = None,
    device_spec: PathLike | None = None,
    threads: int | None = None,
    top: int | None = None,
    executor: ExecutorLike | None = None,
) -> Prediction:
    """What would a fix, another GPU or another layout give?

    `speed_up` is like `{"attention": 2}`, `batch` like "2x", and `layout` like "dp=4,tp=2" or 8.
    """
    return _run("predict", Prediction, **locals())


def steps(
    path: PathLike,
    *,
    skip: int | None = None,
    stage: str | None = None,
    kind: str | None = None,
    rank: int | None = None,
    pattern: str | None = None,
    tag: str | None = None,
    tflops_per_step: float | None = None,
    device: str | None = None,
    dtype: str | None = None,
    device_spec: PathLike | None = None,
    step: str | None = None,
    top: int | None = None,
) -> Steps:
    """What do this log's steps say, once warm-up is left out?"""
    options = dict(locals())
    return _run("steps", Steps, (options.pop("path"),), **options)


def as_bytes(value: PathLike) -> bytes:
    """Encodes a path or an option's value as the command line would get it."""
    text = os.fsencode(value)
    if b"\0" in text:
        raise Error(f"{value!r} holds a null character")
    return text


def _option_value(name: str, value: Any) -> bytes:
    if isinstance(value, str | bytes | os.PathLike):
        return as_bytes(value)
    if name not in ("threshold", "fail_above"):
        return str(value).encode()
    if value >= 1:
        raise Error(f"{name}={value} could be a fraction or a percentage; write '{value}%'")
    return f"{Decimal(str(value)) * 100:f}%".encode()


def _occurrences(given: Any) -> list[Any]:
    """Returns a value for each time that the option would appear on the command line."""
    if isinstance(given, Mapping):
        return [f"{key}={value}" for key, value in given.items()]
    if isinstance(given, list | tuple):
        return list(given)
    if given is None or given is False:
        return []
    return [given]


def _flatten_paths(paths: Iterable[PathLike | Iterable[PathLike]]) -> list[bytes]:
    flat: list[PathLike] = []
    for given in paths:
        if isinstance(given, str | bytes | os.PathLike):
            flat.append(given)
        else:
            flat.extend(given)
    return [os.path.expanduser(as_bytes(path)) for path in flat]  # noqa: PTH111


def _run(
    command: str,
    result_type: type[ResultType],
    paths: Iterable[PathLike | Iterable[PathLike]],
    executor: ExecutorLike | None = None,
    **options: Any,
) -> ResultType:
    inputs = _flatten_paths(paths)
    flags = [
        ("--" + name.replace("_", "-"), _option_value(name, value))
        for name, given in options.items()
        for value in _occurrences(given)
    ]
    report = _core.run_command(command, inputs, flags, mapper_for(executor))
    issue_warnings(report.warnings(), stacklevel=3)
    return result_type(report)
