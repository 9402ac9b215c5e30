"""A signal inside StepProfiler's window, each time in a process of its own."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import laptime

LOOP = """
import ctypes, json, os, signal, sys, time
from contextlib import contextmanager
import laptime
from laptime.profiler._frameworks import FRAMEWORKS
from laptime._capture.framework import Framework

class FakeFramework(Framework):
    def start_trace(self, options, scratch):
        self.events, self.now = [], 1000

    @contextmanager
    def stage_span(self, name):
        start = self.now
        yield
        times = dict(ts=start, dur=self.now - start)
        self.events.append(dict(ph="X", cat="user_annotation", name=name, **times))

    def step_span(self, number):
        return self.stage_span(f"ProfilerStep#{number}")

    def stop_trace(self, scratch):
        at("stop")
        (scratch / "trace.json.gz").write_text(json.dumps({"traceEvents": self.events}))
        return scratch / "trace.json.gz"

def at(moment):
    if moment == sys.argv[1]:
        os.kill(os.getpid(), int(sys.argv[2]))

framework = FakeFramework()
framework.now = 0
FRAMEWORKS["fake"] = lambda: framework
exec(sys.argv[3])
with laptime.StepProfiler(enable_profiler=True, framework="fake", output_dir="out") as profiler:
    for number in range(20):
        with profiler.step():
            framework.now += 10
            at(f"in {number}")
            if number == 6:
                exec(sys.argv[4])
            framework.now += 90
        at(f"after {number}")
print("finished")
"""


def loop(moment, number=signal.SIGTERM, before="", in_window=""):
    command = [sys.executable, "-c", LOOP, moment, str(int(number)), before, in_window]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def uses():
    return laptime.analyze("out")["steps"]["uses"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_the_trace_so_far_is_written_and_the_signal_still_ends_the_process(number):
    done = loop("in 8", number, before="signal.signal(signal.SIGHUP, signal.SIG_DFL)")
    assert done.returncode == -number
    assert f"{number.name} cut step 8 short" in done.stderr
    assert uses() == ["steady"] * 3 + ["incomplete"]
    assert laptime.analyze("out").step_ns == 100_000
    assert len(laptime.steps("out")["rows"]) == 8


def test_a_signal_between_steps_leaves_each_whole():
    assert loop("after 7").returncode == -signal.SIGTERM
    assert uses() == ["steady"] * 3


def test_a_signal_waits_while_the_trace_is_written():
    assert loop("stop").returncode == -signal.SIGTERM
    assert uses() == ["steady"] * 10


def test_a_trace_of_one_cut_step_passes_no_gate():
    loop("in 5")
    assert not laptime.diff("out", "out", fail_above=0.05).passed


@pytest.mark.parametrize("moment", ["in 2", "in 17"])
def test_outside_the_window_the_signal_is_left_alone(moment):
    done = loop(moment)
    assert done.returncode == -signal.SIGTERM
    assert "SIGTERM" not in done.stderr


def test_the_programs_own_handler_runs_after_the_trace_is_safe():
    done = loop("in 8", before="signal.signal(signal.SIGTERM, lambda *_: os._exit(7))")
    assert done.returncode == 7
    assert len(uses()) == 4


def test_a_loop_that_goes_on_does_not_count_the_cut_step_as_steady():
    done = loop("in 8", before="signal.signal(signal.SIGTERM, lambda *_: print('heard'))")
    assert (done.stdout.count("heard"), done.stdout.count("finished")) == (1, 1)
    assert laptime.steps("out", skip=0)["rows"][8]["use"] == "profiled"


@pytest.mark.parametrize("moment", ["in 8", "in 17"])
def test_a_handler_that_python_does_not_know_of_is_kept(moment):
    done = loop(moment, before="c = ctypes.CDLL(None); c.signal(15, c._exit)")
    assert done.returncode == 15
    assert Path("out/trace_rank0.json.gz").exists()


def test_a_forked_worker_just_ends():
    fork = "pid = os.fork() or os.kill(os.getpid(), 15); assert os.waitpid(pid, 0)[1] == 15"
    assert loop("never", in_window=fork).returncode == 0
    assert uses() == ["steady"] * 10


def test_a_loop_that_hangs_in_native_code_still_ends():
    hang = """
import threading
threading.Timer(0.2, os.kill, (os.getpid(), 15)).start()
mutex, c = ctypes.create_string_buffer(64), ctypes.CDLL(None)
c.pthread_mutex_lock(mutex), c.pthread_mutex_lock(mutex)
"""
    assert loop("never", in_window=hang).returncode == -signal.SIGTERM
    assert len(laptime.steps("out")["rows"]) == 6


def test_an_event_loop_hears_the_signal_once():
    listen = """
import atexit
heard, told = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(told)
signal.signal(15, lambda *_: None)
atexit.register(lambda: print(list(os.read(heard, 9))))
"""
    assert loop("in 8", before=listen).stdout.endswith("[15]\n")
