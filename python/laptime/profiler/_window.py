"""Decides which steps are traced."""

from dataclasses import dataclass

from laptime._errors import Error
from laptime.profiler._settings import Settings


@dataclass(frozen=True)
class Window:
    """A range of steps that includes both of its ends."""

    first: int
    last: int

    def __len__(self) -> int:
        return self.last - self.first + 1

    def __str__(self) -> str:
        if len(self) == 1:
            return f"step {self.first}"
        return f"steps {self.first} to {self.last}"


def planned_window(settings: Settings) -> Window:
    """Returns the window that MaxDiffusion would trace. Raises if it holds no step of the run."""
    first, total = settings.skip_first_n_steps_for_profiler, settings.total_steps
    if first < 0:
        raise Error(f"skip_first_n_steps_for_profiler is {first}, and must be 0 or more")
    if total is not None and first >= total:
        raise Error(
            f"skip_first_n_steps_for_profiler is {first}, but the run has only {total} steps, "
            "so none would be traced"
        )
    return _clipped(first, settings)


def resumed_window(settings: Settings, start: int) -> Window:
    """Returns the window of a run that resumes past the planned one, and must warm up again."""
    first = start + settings.skip_first_n_steps_for_profiler
    total = settings.total_steps
    if total is not None and first >= total:
        first = max(start, total - max(settings.profiler_steps, 1))
    return _clipped(first, settings)


def _clipped(first: int, settings: Settings) -> Window:
    last = first + max(settings.profiler_steps, 1) - 1
    if settings.total_steps is not None:
        last = max(first, min(last, settings.total_steps - 1))
    return Window(first, last)
