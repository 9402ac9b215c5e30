"""Sums up a run's log and trace, once it has ended."""

import shlex
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from laptime._commands import ResultType, analyze, steps
from laptime._errors import Error, InputWarning
from laptime._results import Analysis, Steps
from laptime.profiler._messages import print_message


@dataclass(frozen=True, repr=False)
class Summary:
    """The figures of one rank. A figure that was not measured is None."""

    steps: Steps | None
    trace: Analysis | None
    name: str

    @property
    def step_ns(self) -> int | None:
        """The mean steady step: from the log, or else from the trace."""
        source = self.steps or self.trace
        return source.step_ns if source else None

    @property
    def compile_ns(self) -> int | None:
        """How much longer the warm-up took than the same number of steady steps."""
        time: int | None = self._logged("compile_ns")
        return time

    @property
    def variation(self) -> float | None:
        """The steady steps' standard deviation over their mean."""
        variation: float | None = self._logged("variation")
        return variation

    @property
    def mfu(self) -> float | None:
        traced = self.trace["roofline"]["mfu"] if self.trace else None
        mfu: float | None = self._logged("mfu") or traced
        return mfu

    @property
    def device_utilisation(self) -> float | None:
        """The share of a traced step in which the device did any work."""
        idle = self._traced_share("idle_ns")
        if idle is None or self.trace is None or not self.trace["devices"]:
            return None
        return 1 - idle

    @property
    def communication_share(self) -> float | None:
        """The share of a traced step in collectives that no compute hides."""
        return self._traced_share("comm_ns")

    def _logged(self, key: str) -> Any:
        return self.steps[key] if self.steps else None

    def _traced_share(self, key: str) -> float | None:
        if self.trace is None or self.trace.step_ns == 0:
            return None
        return float(self.trace["ranks"][0][key] / self.trace.step_ns)

    def __repr__(self) -> str:
        parts = []
        if self.steps:
            parts += self.steps["summary"]
        if self.trace:
            busy, comm = self.device_utilisation, self.communication_share
            shares = []
            if busy is None:
                shares.append("no device work")
            else:
                shares.append(f"device utilisation {busy:.1%}")
            if comm is not None:
                shares.append(f"communication {comm:.1%}")
            if self._logged("mfu") is None and self.mfu is not None:
                shares.append(f"MFU {self.mfu:.1%}")
            parts.append(f"In the trace: {', '.join(shares)}.")
            parts.append(f"For where the time went: laptime analyze {shlex.quote(self.name)}")
        return "\n".join(parts)


def _try_reading(
    read: Callable[..., ResultType], path: Path | None, **options: Any
) -> ResultType | None:
    if path is None:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)
            return read(path, **options)
    except Error as error:
        print_message(str(error))
        return None


def summarize(log: Path | None, trace: Path | None, name: str, has_flops: bool) -> Summary:
    """If the run did not state its FLOPs, those that its trace shows are used for the log."""
    analysis = _try_reading(analyze, trace)
    tflops = None
    if analysis and not has_flops and analysis["roofline"]["flops"]:
        tflops = analysis["roofline"]["flops"] / 1e12
    return Summary(_try_reading(steps, log, tflops_per_step=tflops), analysis, name)
