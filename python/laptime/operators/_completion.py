"""Finds out whether an operator's results are complete when it returns.

Work that is queued on a GPU is the back end's to wait for. What is left is work that the host has
yet to do or to queue: a lazy result, which can be waited for, and another thread, which cannot.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from laptime import _core
from laptime._errors import Error

# A thread may win the race with the return by chance, but seldom every time.
CALLS = 3
# Only these few small windows of a result are read, so that a thread cannot finish meanwhile.
WINDOWS = 8
WINDOW_BYTES = 256
# A result that is cleared must be kept alive, and a large one might then leave no room.
MAX_KEPT_BYTES = 32 << 20
# A result that may be unfinished is watched for changes for this long. Later watches are short,
# because an operator whose results are random looks unfinished after every call.
FIRST_WATCH_S = 0.25
LATER_WATCH_S = 0.01
POLL_S = 0.002

UNFINISHED = (
    "it returned before its results were written: another thread is still at work, "
    "so wait for that thread before returning"
)


def is_lazy(result: Any) -> bool:
    """Whether `result` is like a JAX array, a Dask array or a functional collective's result."""
    import numpy as np

    if hasattr(result, "block_until_ready") or hasattr(result, "wait"):
        return True
    if isinstance(result, np.ndarray | np.generic) or hasattr(result, "data_ptr"):
        return False
    return hasattr(result, "__array__") and not hasattr(result, "__cuda_array_interface__")


def wait_for(result: Any) -> Any:
    """Waits for a lazy result, and returns its value."""
    import numpy as np

    if hasattr(result, "block_until_ready"):
        return result.block_until_ready()
    if hasattr(result, "wait"):
        return result.wait()
    return np.asarray(result)


@dataclass
class MemoryRange:
    """The bytes from an array's first element to its last, on the host or on the device."""

    array: Any  # keeps the bytes alive
    begin: int
    end: int
    may_clear: bool  # the bytes are few and writable, and no other array's lie between them

    @staticmethod
    def of(
        array: Any, address: int, strides: Sequence[int], item_bytes: int, writable: bool
    ) -> MemoryRange:
        """`strides` are in bytes. The array must not be empty."""
        begin, end, size = address, address + item_bytes, item_bytes
        for side, stride in zip(array.shape, strides, strict=True):
            begin += min(0, (side - 1) * stride)
            end += max(0, (side - 1) * stride)
            size *= side
        is_dense = end - begin == size
        return MemoryRange(array, begin, end, writable and is_dense and size <= MAX_KEPT_BYTES)

    def overlaps(self, other: MemoryRange) -> bool:
        return self.begin < other.end and other.begin < self.end

    def windows(self) -> list[tuple[int, int]]:
        """Returns addresses and sizes to sample, from the end, which is usually written last."""
        step = max(WINDOW_BYTES, (self.end - self.begin) // WINDOWS // WINDOW_BYTES * WINDOW_BYTES)
        starts = [max(self.begin, end - WINDOW_BYTES) for end in range(self.end, self.begin, -step)]
        return [(start, min(WINDOW_BYTES, self.end - start)) for start in starts]


def windows_of(ranges: list[MemoryRange]) -> list[tuple[int, int]]:
    return [window for each in ranges for window in each.windows()]


def changes_within(watch_s: float, read: Callable[[], list[bytes]], seen: list[bytes]) -> bool:
    deadline = time.monotonic() + watch_s
    while time.monotonic() < deadline:
        time.sleep(POLL_S)
        if read() != seen:
            return True
    return False


def check_finished(
    setting: _core.Setting,
    launch: Callable[[], None],
    results: Callable[[], list[MemoryRange]],
    inputs: list[MemoryRange],
    is_right: bool,
) -> None:
    """Raises if the results change after `launch` has returned and the device is idle.

    `is_right` says whether the results of the last call matched the reference. It always makes the
    same number of calls, so that all ranks stay in step.
    """
    is_unfinished = False
    watch_s = FIRST_WATCH_S
    kept = []  # or the allocator would hand out memory that has the right values already
    for _ in range(CALLS):
        expected = setting.read(windows_of(results()))
        # The operator may write to the same buffer each time, where a late write would not show.
        # So the earlier results are cleared.
        earlier = [
            result
            for result in results()
            if result.may_clear and not any(map(result.overlaps, inputs))
        ]
        kept.append(earlier)
        cleared = windows_of(earlier)
        saved = setting.read(cleared)
        setting.write([(address, bytes(size)) for address, size in cleared])
        try:
            launch()
            windows = windows_of(results())
            at_return = setting.read(windows)
            if not is_unfinished and not (is_right and at_return == expected):
                is_unfinished = changes_within(watch_s, partial(setting.read, windows), at_return)
                watch_s = LATER_WATCH_S
        finally:
            # The operator may rely on what it wrote there before.
            setting.write([(at, old) for (at, _), old in zip(cleared, saved, strict=True)])
    if is_unfinished:
        raise Error(UNFINISHED)
