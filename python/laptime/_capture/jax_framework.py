"""JAX's ranks, devices and profiler. It is imported only when this is made."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .framework import Framework, RankInfo, Span, TraceOptions
from .signals import holding_signals


class Jax(Framework):
    name = "jax"

    def __init__(self) -> None:
        import jax

        self._jax = jax

    def rank_info(self) -> RankInfo:
        count = self._jax.process_count()
        if count > 1:
            return RankInfo(self._jax.process_index(), count)
        return super().rank_info()

    def device_name(self) -> str | None:
        device = self._jax.local_devices()[0]
        return None if device.platform == "cpu" else str(device.device_kind)

    def device_count(self) -> int:
        """A program may use only some of the devices that it sees."""
        used = max((len(array.sharding.device_set) for array in self._jax.live_arrays()), default=1)
        return max(used, super().device_count())

    def peak_memory(self) -> int | None:
        if self.device_name() is None:
            return super().peak_memory()
        peaks: list[int] = []
        for device in self._jax.local_devices():
            stats = device.memory_stats() or {}
            if "peak_bytes_in_use" in stats:
                peaks.append(stats["peak_bytes_in_use"])
        return max(peaks, default=None)

    def wait(self, results: Iterable[Any] = ()) -> int:
        """JAX can wait only for arrays, and the loss may be ready before the update.

        So it looks through all live arrays. The time that takes counts for the step only up to the
        last array that was unfinished.
        """
        for result in results:
            self._wait_for(result)
        ended = super().wait()
        for array in self._jax.live_arrays():
            if self._wait_for(array):
                ended = super().wait()
        return ended

    def _wait_for(self, array: Any) -> bool:
        """Waits for the array, and returns whether it was unfinished."""
        if not isinstance(array, self._jax.Array):
            return False
        try:
            if array.is_deleted() or array.is_ready():
                return False
            array.block_until_ready()
        except Exception:
            if not array.is_deleted():  # by another thread, meanwhile
                raise
        return True

    def to_python(self, value: Any) -> Any:
        if isinstance(value, self._jax.Array):
            if not value.is_fully_addressable and not value.is_fully_replicated:
                value = value.addressable_data(0)  # Other hosts' shards cannot be fetched.
            value = self._jax.device_get(value)
        return super().to_python(value)

    def step_span(self, number: int) -> Span:
        span: Span = self._jax.profiler.StepTraceAnnotation("step", step_num=number)
        return span

    def stage_span(self, name: str) -> Span:
        span: Span = self._jax.profiler.TraceAnnotation(name)
        return span

    def start_trace(self, options: TraceOptions, scratch: Path) -> None:
        profiler = self._jax.profiler
        keywords = {}
        if hasattr(profiler, "ProfileOptions"):  # Older versions of JAX have no options.
            keywords["profiler_options"] = profiler.ProfileOptions()
            keywords["profiler_options"].python_tracer_level = int(options.with_stack)
        with holding_signals():
            profiler.start_trace(str(scratch / "jax"), **keywords)

    def stop_trace(self, scratch: Path) -> Path:
        with holding_signals():
            self._jax.profiler.stop_trace()
        for written in (scratch / "jax").rglob("*.xplane.pb"):
            if written.stat().st_size == 0:
                raise RuntimeError(
                    "the profile passed protobuf's 2 GB limit; it has too many steps"
                )
            return written.rename(scratch / "trace.xplane.pb")
        raise RuntimeError("JAX wrote no .xplane.pb")
