"""Times PyTorch's steps by events on the device, so that the host never has to wait."""

from __future__ import annotations

import time
from typing import Any

import torch

from .timer import Clock, Moment
from .torch_framework import Torch

# A model is on its device within this many steps, or else stays on the CPU.
_STEPS_TO_FIND_DEVICE = 3
_STEPS_PER_READING = 8


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


class TorchClock(Clock):
    framework: Torch

    def __init__(self) -> None:
        super().__init__(Torch())
        self._accelerator: Any = None
        self._device = 0
        self._searches = 0
        self._spare: list[Any] = []  # events, which are slow to make

    def now(self, result: Any = None) -> Moment:
        if self._accelerator is None and not self._find_device():
            return Moment(time.perf_counter_ns())
        event = self._spare.pop() if self._spare else self._accelerator.Event(enable_timing=True)
        event.record(self._accelerator.current_stream(self._device))
        return Moment(time.perf_counter_ns(), event)

    def has_passed(self, moment: Moment) -> bool:
        return moment.event is None or bool(moment.event.query())

    def between(self, start: Moment, end: Moment) -> int:
        if start.event is None or end.event is None:
            return super().between(start, end)
        if not start.event.query():  # It is on another stream, which is further behind.
            return 0
        return round(float(start.event.elapsed_time(end.event)) * 1e6)

    def release(self, moment: Moment) -> None:
        if moment.event is not None:
            self._spare.append(moment.event)

    def can_interrupt(self) -> bool:
        is_capturing = self._accelerator is torch.cuda and torch.cuda.is_current_stream_capturing()
        return not is_capturing and not is_in_backward()

    def _find_device(self) -> bool:
        if self._searches == _STEPS_TO_FIND_DEVICE:
            return False
        self._searches += 1
        accelerator = self.framework.accelerator()
        if not hasattr(accelerator, "memory_reserved"):
            return False
        # An event on a device that holds nothing would make a context there.
        held = {i: accelerator.memory_reserved(i) for i in self.framework.devices_in_use()}
        if not any(held.values()):
            return False
        self._accelerator, self._device = accelerator, max(held, key=held.__getitem__)
        self.steps_per_reading = _STEPS_PER_READING
        return True
