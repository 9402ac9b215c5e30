"""`StepProfiler`, the class that a training loop uses."""

from __future__ import annotations

import atexit
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from types import TracebackType

from laptime._errors import Error
from laptime.profiler._frameworks import FRAMEWORKS
from laptime.profiler._session import Session
from laptime.profiler._settings import Config, Overrides, Settings, gather_settings
from laptime.profiler._step import Step, TimedStep
from laptime.profiler._summary import Summary
from laptime.profiler._window import planned_window

_NO_STEP = Step()
_NO_STAGE = nullcontext()


def _is_compiling() -> bool:
    """`torch.compile` would break its graph at a stage, and so change what is measured."""
    if "torch" not in sys.modules:
        return False
    import torch

    if not hasattr(torch, "compiler") or not hasattr(torch.compiler, "is_compiling"):
        return False  # Older versions of PyTorch cannot tell.
    return bool(torch.compiler.is_compiling())


class StepProfiler:
    """Times the steps of a PyTorch or JAX loop, and traces a window of them.

        with laptime.StepProfiler(enable_profiler=True) as profiler:
            for batch in batches:
                with profiler.step() as step:
                    step.record(loss=train(batch))

    It does nothing unless `enable_profiler` or `log_steps` is set. Settings come from `config` (a
    YAML file, a mapping or an object), these keywords, `LAPTIME_*` variables, and `overrides` such
    as "profiler_steps=3"; each outranks those before it. Bad ones raise `Error` here.
    """

    def __init__(
        self,
        config: Config | None = None,
        overrides: Overrides = (),
        *,
        enable_profiler: bool | None = None,
        skip_first_n_steps_for_profiler: int | None = None,
        profiler_steps: int | None = None,
        log_steps: bool | None = None,
        total_steps: int | None = None,
        output_dir: str | os.PathLike[str] | None = None,
        run_name: str | None = None,
        framework: str | None = None,
        tflops_per_step: float | None = None,
        tokens_per_step: float | None = None,
        compute_dtype: str | None = None,
        peak_tflops: float | None = None,
        wait_for_stages: bool | None = None,
        with_stack: bool | None = None,
        profile_memory: bool | None = None,
    ) -> None:
        given = {key: value for key, value in locals().items() if key in Settings.__annotations__}
        self.settings: Settings = gather_settings(config, overrides, given)
        self.summary: Summary | None = None
        self._session: Session | None = None
        self._process = os.getpid()
        if self.settings.enable_profiler:
            planned_window(self.settings)  # raises now if no step would be traced
        if self.settings.enable_profiler or self.settings.logs:
            if self.settings.framework not in (None, *FRAMEWORKS):
                names = ", ".join(FRAMEWORKS)
                raise Error(f"framework is {self.settings.framework!r}, and must be one of {names}")
            self._session = Session(self.settings)
            atexit.register(self.close)

    def step(self, number: int | None = None) -> Step:
        """A `with` block for one step. Without a `number`, it follows the last, or is 0."""
        session = self._session
        if session is None:
            if self.summary is not None:
                raise Error("the profiler is closed; make another for another loop")
            return _NO_STEP
        return TimedStep(session, number)

    def stage(self, name: str) -> AbstractContextManager[None]:
        """A `with` block for a named part of a step. It does nothing in compiled code."""
        if self._session is None or _is_compiling():
            return _NO_STAGE
        return self._session.stage(name)

    def close(self) -> Summary | None:
        """Writes what is left, and prints the summary. Leaving `with` or Python calls this."""
        # A forked worker has a copy of the profiler, and must not write its files.
        if self._session is not None and os.getpid() == self._process:
            session, self._session = self._session, None
            atexit.unregister(self.close)
            self.summary = session.close()
        return self.summary

    def __enter__(self) -> StepProfiler:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.close()
