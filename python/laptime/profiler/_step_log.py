"""Each step's figures: printed, as JSON lines, and as TensorBoard scalars."""

import json
import math
import os
import socket
import time
from dataclasses import dataclass, field
from pathlib import Path

from laptime import _core
from laptime._capture.framework import Framework, RankInfo
from laptime.profiler._folder import EVENTS_SUFFIX
from laptime.profiler._settings import Settings


@dataclass
class Measurement:
    step: int
    duration_ns: int
    before_ns: int | None
    profiled: bool
    tflops: float | None
    tokens: float | None
    loss: float | None
    peak_memory: int | None
    stages_ns: dict[str, int] = field(default_factory=dict)
    scalars: dict[str, float] = field(default_factory=dict)

    def per_second(self, amount: float | None) -> float | None:
        if amount is None:
            return None
        return amount * 1e9 / max(self.duration_ns, 1)


def step_line(step: Measurement) -> str:
    """Returns MaxDiffusion's line for a step, with MaxText's token rate, and without unknowns."""
    figures = {
        "seconds": step.duration_ns / 1e9,
        "TFLOP/s/device": step.per_second(step.tflops),
        "Tokens/s/device": step.per_second(step.tokens),
        "loss": step.loss,
    }
    known = (f", {name}: {value:.3f}" for name, value in figures.items() if value is not None)
    return f"completed step: {step.step}{''.join(known)}"


def _for_json(number: float | None) -> float | str | None:
    """JSON has no NaN or infinity, so those become text."""
    if number is None or math.isfinite(number):
        return number
    return str(number)


def _json_line(step: Measurement) -> dict[str, object]:
    return {
        "step": step.step,
        "duration_ns": step.duration_ns,
        "before_ns": step.before_ns,
        "profiled": step.profiled,
        "tflops_per_sec": _for_json(step.per_second(step.tflops)),
        "tokens_per_sec": _for_json(step.per_second(step.tokens)),
        "loss": _for_json(step.loss),
        "peak_memory_bytes": step.peak_memory,
        "stages_ns": step.stages_ns,
        "scalars": {name: _for_json(value) for name, value in step.scalars.items()},
    }


def _scalars(step: Measurement) -> dict[str, float]:
    """Returns the figures under MaxDiffusion's and MaxText's tags, so their dashboards work."""
    figures = {
        "perf/step_time_seconds": step.duration_ns / 1e9,
        "perf/per_device_tflops": step.tflops,
        "perf/per_device_tflops_per_sec": step.per_second(step.tflops),
        "perf/per_device_tokens_per_sec": step.per_second(step.tokens),
        "perf/peak_memory_bytes": step.peak_memory,
        "learning/loss": step.loss,
        **{f"stages/{name}": ns / 1e9 for name, ns in step.stages_ns.items()},
        **{f"learning/{name}": value for name, value in step.scalars.items()},
    }
    return {tag: float(value) for tag, value in figures.items() if value is not None}


class StepLog:
    """Writes each step as it ends, so that a run that is killed loses none.

    Every rank writes JSON lines. Only rank 0 also writes TensorBoard scalars.
    """

    def __init__(
        self, folder: Path, settings: Settings, framework: Framework, rank_info: RankInfo
    ) -> None:
        self.paths = [folder / f"steps_rank{rank_info.rank}.jsonl"]
        if rank_info.rank == 0:
            name = f"events.out.tfevents.{int(time.time())}.{socket.gethostname()}.{os.getpid()}"
            self.paths.append(
                folder / "tensorboard" / f"{name}.{time.time_ns() % 10**9}{EVENTS_SUFFIX}"
            )
            self.paths[1].parent.mkdir(exist_ok=True)
        self._files = [path.open("wb", buffering=0) for path in self.paths]
        header = {
            **framework.log_header(),
            "dtype": settings.compute_dtype,
            "tflops_per_step": settings.tflops_per_step,
            "peak_tflops": settings.peak_tflops,
        }
        self._write(header, _core.event_file_header(time.time()))

    def add(self, step: Measurement) -> None:
        self._write(_json_line(step), _core.scalars_event(time.time(), step.step, _scalars(step)))

    def close(self) -> None:
        for file in self._files:
            file.close()

    def _write(self, line: dict[str, object], event: bytes) -> None:
        self._files[0].write(json.dumps(line).encode() + b"\n")
        if len(self._files) > 1:
            self._files[1].write(event)
