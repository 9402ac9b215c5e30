"""The hook leaves the program as it is."""

import json
import sys
from pathlib import Path

import pytest
from hooked import Record, laptime, program, record_beside_plain_run, script

LOOP = """
    import torch
    model = torch.nn.Linear(8, 8)

    def loop(steps):
        for _ in range(steps):
            model(torch.ones(8))
"""


def test_start_up_is_as_without_it(monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("NAME = 'customised'")
    Path("json.py").write_text("MINE = True")
    monkeypatch.setenv("PYTHONPATH", "site")
    command = script("""
        import json, sitecustomize, sys
        print(sitecustomize.NAME, json.MINE, sys.path, "torch" in sys.modules)
    """)
    record, plain_output = record_beside_plain_run(command)
    assert record.output == plain_output
    assert record.output.startswith("customised True")
    assert (record.run["steps"], record.warnings) == (None, {})


def test_a_failure_in_the_window_keeps_its_status_and_the_steps():
    command = script(f"""{LOOP}
    while not torch.autograd._profiler_enabled():
        loop(1)
    loop(30)
    import pickle
    print(b"laptime" in pickle.dumps(model))
    raise SystemExit(7)
    """)
    record = Record("record", command, status=1)
    assert (record.run["exit_status"], record.output) == (7, "False\n")
    assert record.run["steps"]["steady"] >= 5


def test_the_profiler_stops_if_the_loop_ends_amid_the_window():
    command = script(f"""{LOOP}
    import time
    while not torch.autograd._profiler_enabled():
        loop(1)
    while torch.autograd._profiler_enabled():
        time.sleep(0.01)
    """)
    record = Record("record", command, "--timeout", "60s")
    assert record.output == ""
    assert "paused before a whole step" in record.warnings["no-trace"]


def test_pythons_calls_cannot_fill_the_memory_and_the_next_window_goes_without_them():
    command = script(f"""{LOOP}
    import resource
    while not torch.autograd._profiler_enabled():
        loop(1)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    while torch.autograd._profiler_enabled():
        sum(abs(number) for number in range(1000))
    print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) >> 10)
    loop(100)
    """)
    record = Record("record", command)
    assert int(record.output) < 2500
    assert record.files == ["steps_rank0.jsonl", "trace_rank0.json.gz"]


def test_what_a_signals_handler_raises_amid_the_hook_reaches_the_program():
    command = script("""
        import signal, jax

        def stop(*_):
            raise TimeoutError

        signal.signal(signal.SIGALRM, stop)
        step, x = jax.jit(lambda x: jax.numpy.tanh(x @ x)), jax.numpy.ones((600, 600))
        x = step(x)
        for _ in range(5):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.03)
                while True:
                    x = step(x)
            except TimeoutError:
                print("stopped")
        x.block_until_ready()
    """)
    record = Record("record", command, "--timeout", "60s")
    assert record.output == "stopped\n" * 5
    assert "hook-failed" not in record.warnings


def test_a_signal_waits_while_the_profiler_starts_and_stops():
    command = script("""
        import signal, threading, jax

        # JAX's profiler calls this from native code.
        def setprofile(function, original=threading.setprofile):
            signal.raise_signal(signal.SIGINT)
            original(function)

        threading.setprofile = setprofile
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        step, x = jax.jit(lambda x: x + 1), jax.numpy.ones(8)
        while True:
            try:
                x = step(x)
            except KeyboardInterrupt:
                print("interrupted")
    """)
    record = Record("record", command, "--steps", "5", "--timeout", "60s")
    assert record.output == "interrupted\n" * 2
    assert record.files == ["steps_rank0.jsonl", "trace_rank0.xplane.pb"]
    assert record.warnings == {}


def test_pytorchs_other_tools_work_as_without_it():
    command = script(f"""{LOOP}
    import cProfile, pstats
    from ray import cloudpickle

    class Own(torch.optim.SGD):
        def step(self):
            super().step()

    Own(model.parameters())
    print(cloudpickle.loads(cloudpickle.dumps(Own)).__name__)
    compiled = torch.compile(torch.compile(lambda x: x + 1, backend="eager"), backend="eager")
    print(compiled(torch.ones(1)))
    model = torch.jit.trace(model, torch.ones(8))
    for _ in range(200):
        if not torch.autograd._profiler_enabled():
            loop(1)
    with cProfile.Profile() as profile:
        for _ in range(60):
            loop(1)
    print(pstats.Stats(profile).get_stats_profile().func_profiles["loop"].ncalls)
    """)
    record, plain_output = record_beside_plain_run(command)
    assert record.output == plain_output
    assert record.output.endswith("60\n")
    assert record.warnings == {}


def test_it_stands_aside_for_the_programs_own_profiler():
    command = script(f"""{LOOP}
    while not torch.autograd._profiler_enabled():
        loop(1)
    with torch.profiler.profile(with_stack=True) as profiler:
        loop(30)
    profiler.export_chrome_trace("own.json")
    """)
    record = Record("record", command)
    assert "a profiler of its own" in record.warnings["stood-aside"]
    names = [event["name"] for event in json.loads(Path("own.json").read_text())["traceEvents"]]
    assert names.count("nn.Module: Linear_0") == 30
    assert not [name for name in names if "_laptime_c" in name and "wrapper" not in name]


def test_step_profiler_keeps_its_own_steps_and_steps_still_ends_it():
    command = script(f"""{LOOP}
    import laptime, time
    loop(4)
    with laptime.StepProfiler(skip_first_n_steps_for_profiler=2, profiler_steps=2) as profiler:
        while True:
            with profiler.step():
                loop(3)
                time.sleep(0.01)
    """)
    record = Record("record", command, "--steps", "10")
    assert (record.run["steps_are"], record.warnings) == (None, {})
    assert record.profiled() == [2, 3]


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        (["--env", "NSYS_PROFILING_SESSION_ID=1"], "runs under nsys"),
        (["--env", "ROCP_TOOL_LIBRARIES=tool.so"], "runs under rocprofv3"),
        (["--no-trace"], None),
    ],
)
def test_it_stays_out(options, warning):
    command = script("""
        import jax
        double = jax.jit(lambda x: 2 * x)
        print(type(double).__module__, [double(1.0) for _ in range(30)][-1])
    """)
    record = Record("record", command, *options)
    assert "laptime" not in record.output
    assert (record.files, record.run["steps"]) == ([], None)
    assert warning in record.warnings["stood-aside"] if warning else record.warnings == {}


def test_its_error_is_a_warning_with_the_reason():
    command = script(f"""{LOOP}
    def refuse(*args, **kwargs):
        raise OSError("no profiler here")
    torch.profiler.profile = refuse
    loop(2000)
    print("finished")
    """)
    record = Record("record", command)
    assert record.output == "finished\n"
    assert "OSError: no profiler here" in record.warnings["hook-failed"]


def test_models_in_a_loaders_workers_and_in_other_programs_are_not_the_steps():
    script(
        f"""{LOOP}
    class Embedded(torch.utils.data.Dataset):
        def __getitem__(self, index):
            return model(torch.ones(8)).detach()
    loop(30)
    list(torch.utils.data.DataLoader(Embedded(), sampler=range(200), num_workers=1))
    """,
        "prepare.py",
    )
    training = " ".join(map(str, program("plain", 70)))
    record = Record("record", ["sh", "-c", f"{sys.executable} prepare.py && {training}"])
    assert len(record.steps()) == 70
    assert record.warnings.keys() == {"several-loops"}
    assert record.warnings["several-loops"].endswith("AdamW, and not another's calls of Linear")


@pytest.mark.parametrize(
    ("in_main", "reason"),
    [("False", "outside the main thread"), ("not torch.autograd._profiler_enabled()", "paused")],
)
def test_steps_on_threads_that_end_are_timed_and_not_traced(in_main, reason):
    command = script(f"""{LOOP}
    import threading
    while {in_main}:
        loop(1)
    for _ in range(20):
        thread = threading.Thread(target=loop, args=[8])
        thread.start()
        thread.join()
    """)
    record = Record("record", command)
    assert record.output == ""
    assert len(record.steps()) >= 160
    assert reason in record.warnings["no-trace"]


def test_without_steps_the_report_says_that_start_up_is_included():
    for name in ("a", "b"):
        Record(name, script("import jax; jax.jit(abs)(1.0)"))
    notes = [note["message"] for note in laptime("diff", "a", "b")["comparability"]]
    assert [note for note in notes if "includes start-up" in note and "--pattern" in note]


@pytest.mark.parametrize("version", ["3.9", "3.15"])
def test_it_runs_in_an_environment_without_laptime(repository, version):
    python = repository / f"build/python-{version}/bin/python"
    assert not list(python.parents[1].glob("lib/*/site-packages/laptime*"))
    record = Record("record", program("jax_loop", python=python), "--env", "PYTHONPATH=")
    assert record.warnings == {}
    assert len(record.steps()) == 70
    assert record.files == ["steps_rank0.jsonl", "trace_rank0.xplane.pb"]
