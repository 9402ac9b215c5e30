"""Where the profiler's settings come from."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from laptime import Error, StepProfiler


def test_the_defaults_are_maxdiffusions_and_do_nothing(capsys):
    with StepProfiler() as profiler, profiler.step() as step, profiler.stage("forward"):
        step.record(loss=1)
    settings = profiler.settings
    assert not settings.enable_profiler
    assert (settings.skip_first_n_steps_for_profiler, settings.profiler_steps) == (5, 10)
    assert (capsys.readouterr(), list(Path().iterdir())) == (("", ""), [])


def test_each_source_outranks_those_before_it(monkeypatch):
    Path("base.yml").write_text("profiler_steps: 1\nrun_name: base\n")
    Path("c.yml").write_text("base_config: base.yml\nlearning_rate: 1.e-5\n")
    assert StepProfiler("c.yml").settings.profiler_steps == 1
    assert StepProfiler("c.yml", profiler_steps=2).settings.profiler_steps == 2
    monkeypatch.setenv("LAPTIME_PROFILER_STEPS", "3")
    assert StepProfiler("c.yml", profiler_steps=2).settings.profiler_steps == 3
    settings = StepProfiler("c.yml", ["train.py", "lr=1", "profiler_steps=4"]).settings
    assert (settings.profiler_steps, settings.run_name) == (4, "base")


def test_a_trainers_own_config_serves():
    config = {
        "max_train_steps": 20,
        "output_dir": "",
        "base_output_directory": "gs://b/",
        "run_name": 7,
    }
    for given in config, SimpleNamespace(**config):
        settings = StepProfiler(given).settings
        assert (settings.total_steps, settings.folder) == (20, "gs://b/7")
    assert StepProfiler({"max_train_steps": -1}).settings.total_steps is None


def test_a_trainers_setting_of_the_same_name_is_passed_over():
    config = {"log_steps": 1, "framework": "pt", "total_steps": -1, "compute_dtype": float}
    settings = StepProfiler(config, "--log_steps 100 --profiler-steps 3 --with_stack x=1").settings
    assert (settings.logs, settings.framework, settings.total_steps) == (False, None, None)
    assert (settings.profiler_steps, settings.with_stack, settings.compute_dtype) == (
        3,
        True,
        "float",
    )


def test_yaml_may_come_from_windows():
    for encoding in "utf-8-sig", "utf-16":
        Path("c.yml").write_text("log_steps: 'False'\r\nprofiler_steps: 3.0\r\n", encoding)
        settings = StepProfiler("c.yml").settings
        assert (settings.log_steps, settings.profiler_steps) == (False, 3)


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        ("enable_profiler=maybe", "enable_profiler is 'maybe', and must be true or false"),
        ("profiler_steps=2.5", "must be a whole number"),
        ("tflops_per_step=nan", "must be a number above 0"),
        ("enable_profiler=1 skip_first_n_steps_for_profiler=-1", "must be 0 or more"),
        ("enable_profiler=1 total_steps=5", "only 5 steps, so none would be traced"),
        ("enable_profiler=1 framework=tf", "must be one of torch, jax, none"),
        ("enable_profiler=1 output_dir=/dev/null/x", "cannot be written"),
        ("enable_profiler=1 output_dir=nowhere://x", "nowhere"),
    ],
)
def test_bad_settings_are_refused_at_once(overrides, said):
    with pytest.raises(Error, match=said):
        StepProfiler(overrides=overrides)


def test_bad_files_are_named():
    for text, said in ("a: [", "is not YAML"), ("- a", "must map names to values"):
        Path("c.yml").write_text(text)
        with pytest.raises(Error, match=f"c.yml: {said}"):
            StepProfiler("c.yml")
    with pytest.raises(Error, match="cannot be opened"):
        StepProfiler("absent.yml")


def test_a_typo_is_pointed_out(capsys):
    StepProfiler(overrides="enable_profiller=true")
    assert "did you mean enable_profiler?" in capsys.readouterr().err
