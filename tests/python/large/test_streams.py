"""Operators in PyTorch and JAX that leave work in flight."""

import threading
import time

import pytest
import torch

import laptime

pytestmark = pytest.mark.filterwarnings("ignore::laptime.InputWarning")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

# Far less than a call takes to queue. No GPU runs at 3 GHz, so the time has a sure lower bound.
CYCLES = 30_000
MIN_NS = CYCLES / 3


def row_of(function, framework="torch"):
    laptime.operator("mine", of="copy", framework=framework)(function)
    (row,) = laptime.bench("mine", smoke=True, sizes="64KiB", repeat=9).rows
    return row


def slow_copy(source):
    torch.cuda._sleep(CYCLES)
    return source.clone()


@needs_gpu
@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("joins", [False, True])
@pytest.mark.parametrize("forks", [False, True])
def test_short_work_on_another_stream_is_timed_to_its_end(forks, joins, is_new):
    kept = torch.cuda.Stream()

    def copy(source):
        stream = torch.cuda.Stream() if is_new else kept
        if forks:
            stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            result = slow_copy(source)
        if joins:
            torch.cuda.current_stream().wait_stream(stream)
        return result

    row = row_of(copy)
    assert row["status"] == "pass"
    assert row["min_ms"] * 1e6 > MIN_NS
    assert row["timer"] == ("host" if "another stream" in row["notes"] else "events")
    assert row["timer"] == "events" or not (forks and joins)


@needs_gpu
def test_so_is_work_that_no_result_depends_on():
    stream = torch.cuda.Stream()

    def copy(source):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(CYCLES)
        return source.clone()

    assert row_of(copy)["min_ms"] * 1e6 > MIN_NS


@needs_gpu
def test_so_is_work_under_a_stream_that_the_caller_made_current():
    with torch.cuda.stream(torch.cuda.Stream()):
        assert row_of(slow_copy)["min_ms"] * 1e6 > MIN_NS


@needs_gpu
def test_an_operator_on_the_default_stream_is_timed_by_events_under_any_driver():
    row = row_of(slow_copy)
    assert (row["status"], row["timer"], row["notes"]) == ("pass", "events", "")


def test_work_that_another_thread_queues_later_is_refused():
    buffers = []

    def copy(source):
        def later():
            time.sleep(0.05)
            buffers[0].copy_(source)

        if buffers:
            threading.Thread(target=later).start()
        else:
            buffers.append(source.clone())
        return buffers[0]

    row = row_of(copy)
    assert (row["status"], row["latency_ns"]) == ("fail", None)
    assert "another thread is still at work" in row["notes"]


def test_an_array_that_a_jax_operator_keeps_is_waited_for():
    laptime.operator("mine", of="copy", framework="jax")  # before JAX takes the GPU's memory
    import jax

    square = jax.numpy.ones((512, 512))
    product = jax.jit(lambda x: x @ x @ x)
    state = {}
    was_ready = []

    def copy(source):
        if state:
            was_ready.append(state["product"].is_ready())
        result = source.copy().block_until_ready()
        state["product"] = product(square)
        return result

    assert row_of(copy, "jax")["status"] == "pass"
    assert was_ready[-9:] == [True] * 9
