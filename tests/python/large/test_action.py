"""The GitHub Action: its file passes actionlint, and its script runs as a runner would run it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[3]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
MEASURE = next(step for step in ACTION["runs"]["steps"] if step.get("id") == "measure")
JOB = 'mkdir "$LAPTIME_OUTPUT_DIR"; cp trace.json.gz "$LAPTIME_OUTPUT_DIR"'


def commit_trace(name):
    shutil.copy(ROOT / "examples" / name, "trace.json.gz")
    author = "-c user.name=test -c user.email=test@localhost"
    script = f"git init -q && git add trace.json.gz && git {author} commit -q --allow-empty -m x"
    subprocess.run(script, shell=True, check=True)


def run_action(on_default_branch, **given):
    """Runs the measuring step. Returns its status, its summary and its outputs."""
    inputs = {name: spec.get("default") for name, spec in ACTION["inputs"].items()}
    values = {f"inputs.{name}": value for name, value in (inputs | {"run": JOB} | given).items()}
    values["runner.temp"] = str(Path("temp").resolve())

    def evaluate(match):
        is_branch_test = "default_branch" in match[1]
        return str(on_default_branch).lower() if is_branch_test else values[match[1]]

    env = {
        name: re.sub(r"\$\{\{ (.*?) }}", evaluate, text) for name, text in MEASURE["env"].items()
    }
    summary, outputs = Path("summary.md").resolve(), Path("outputs").resolve()
    for file in summary, outputs:
        file.write_text("")
    env |= {"GITHUB_ACTION_PATH": ROOT, "GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": outputs}
    status = subprocess.run(["bash", "-e", "-c", MEASURE["run"]], env=os.environ | env).returncode
    return status, summary.read_text(), outputs.read_text()


def test_it_keeps_the_default_branch_and_gates_a_pull_request():
    commit_trace("dit-bf16.json.gz")
    status, summary, _ = run_action(False)
    assert status == 1 and "no history" in summary
    for _ in range(3):
        commit_trace("dit-bf16.json.gz")
        status, summary, outputs = run_action(True)
        assert (status, outputs) == (0, "kept=true\n")
    history = Path(".laptime/history-default")
    assert (
        len(list(history.glob("*/profile/*")))
        == len(list(history.glob("*/profile/*.laptime")))
        == 3
    )
    assert run_action(False)[0] == 0

    commit_trace("dit-fp32-ffn.json.gz")
    status, summary, outputs = run_action(False)
    assert (status, outputs) == (1, "")
    assert "Gate failed" in summary and "moved from bf16 to fp32" in summary
    assert "a history of 3 runs" in summary
    assert {page.name for page in Path("temp").glob("*/*.html")} == {"diff.html", "history.html"}
    assert run_action(False, **{"fail-above": ""})[0] == 0
    assert len(list(history.iterdir())) == 3


def test_a_command_that_fails_fails_the_job_and_is_not_kept():
    status, summary, outputs = run_action(True, run="echo 'no $(data)' >&2; false | true")
    assert (status, outputs) == (1, "")
    assert "exit status 1" in summary


def test_the_manuals_job_for_gitlab_does_the_same():
    text = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/tasks/gate.md").read_text(), re.DOTALL)[1]
    script = "\n".join(yaml.safe_load(text)["speed"]["script"])
    script = script.replace("--steps 50 -- python train.py", f"-- sh -c '{JOB}'")

    def run_job(trace, **variables):
        commit_trace(trace)
        shutil.rmtree("new", ignore_errors=True)
        env = os.environ | {"CI_DEFAULT_BRANCH": "main"} | variables
        return subprocess.run(["bash", "-e", "-c", script], env=env).returncode

    assert run_job("dit-bf16.json.gz", CI_MERGE_REQUEST_IID="1") == 1
    for job in "12":
        assert run_job("dit-bf16.json.gz", CI_COMMIT_BRANCH="main", CI_JOB_ID=job) == 0
    assert run_job("dit-fp32-ffn.json.gz", CI_MERGE_REQUEST_IID="2") == 1
    assert "a history of 2 runs" in Path("report.md").read_text()


def test_it_builds_laptime_only_where_there_is_none():
    def key(path):
        command = [ROOT / "scripts/ci-install.sh", "key"]
        return subprocess.run(command, env={"PATH": path}, capture_output=True, text=True).stdout

    assert key(os.environ["PATH"]) == ""
    assert re.fullmatch(r"key=[0-9a-f]{64}\n", key("/usr/bin:/bin"))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="there is no actionlint")
def test_actionlint_passes_the_manuals_workflow_and_the_actions_steps():
    subprocess.run(["git", "init", "-q"], check=True)
    shutil.copy(ROOT / "action.yml", ".")
    workflows = Path(".github/workflows")
    workflows.mkdir(parents=True)
    manual = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/tasks/gate.md").read_text(), re.DOTALL)
    (workflows / "manual.yml").write_text(re.sub(r"\S+/laptime@\S+", "./", manual[0]))
    # actionlint reads an action's metadata and not its steps, so those become a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    (workflows / "steps.yml").write_text(yaml.safe_dump(steps))
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
