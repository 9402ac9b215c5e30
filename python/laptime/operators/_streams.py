"""Finds out whether two events on the default stream would enclose all of an operator's work.

This is needed for runtimes whose events cannot span streams. Under PyTorch's profiler, the
operator is queued between a long kernel and a short one, as a sample queues it between its events.
"""

from __future__ import annotations

import json
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# Streams share hardware queues, so one of them may be in order with the default one by chance.
CALLS = 3
# About 0.1 s, which is long enough to queue any operator that does not wait for the device.
HOLD_CYCLES = 200_000_000
DEVICE_CATEGORIES = ("kernel", "gpu_memcpy", "gpu_memset")


class Span(NamedTuple):
    begin: float
    end: float
    stream: object


def escapes(spans: list[Span], was_held: bool) -> bool:
    """Whether work may lie outside the first and the last kernel of the default stream.

    `was_held` says that the first kernel was still running when the last had been queued.
    """
    if not spans:
        return True  # The profiler saw nothing, so nothing can be ruled out.
    opening = min(spans, key=lambda span: span.begin)
    own = [span for span in spans if span.stream == opening.stream]
    others = [span for span in spans if span.stream != opening.stream]
    if others and not was_held:
        return True  # The order may come from the host's timing, and not from the streams.
    closing = max(span.begin for span in own)
    return any(span.begin < opening.end or span.end > closing for span in others)


def traced_call_escapes(launch: Callable[[], None]) -> bool:
    import torch

    torch.cuda.synchronize()
    default = torch.cuda.default_stream()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        with torch.cuda.stream(default):
            torch.cuda._sleep(HOLD_CYCLES)
        released = default.record_event()
        launch()
        with torch.cuda.stream(default):
            torch.cuda._sleep(1)
        was_held = not released.query()
        torch.cuda.synchronize()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        profile.export_chrome_trace(str(path))
        events = json.loads(path.read_text(errors="replace"), strict=False)["traceEvents"]
    spans = [
        Span(event["ts"], event["ts"] + event["dur"], (event["pid"], event["tid"]))
        for event in events
        if event.get("cat") in DEVICE_CATEGORIES
    ]
    return escapes(spans, was_held)


def may_escape_events(launch: Callable[[], None]) -> bool:
    """It makes the same number of calls whatever it finds, so that all ranks stay in step."""
    import torch

    if torch.autograd._profiler_enabled():  # a second profiler would end the user's
        for _ in range(CALLS):
            launch()
        return True
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The user did not ask for this profiler.
        escaped = [traced_call_escapes(launch) for _ in range(CALLS)]
    return any(escaped)
