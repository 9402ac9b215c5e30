"""Runs programs under `laptime run`, and reads their records."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
TORCHRUN = ["torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]


def program(name, *arguments, python=sys.executable):
    return [python, PROGRAMS / f"{name}.py", *map(str, arguments)]


def script(text, name="script.py"):
    Path(name).write_text(textwrap.dedent(text))
    return [sys.executable, name]


def laptime(*arguments, status=0):
    done = subprocess.run(
        ["laptime", arguments[0], "--format", "json", *arguments[1:]],
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


class Record:
    def __init__(self, folder, command, *options, status=0):
        (self.run,) = laptime("run", "-o", folder, *options, "--", *command, status=status)["runs"]
        self.folder = Path(folder)
        self.output = (self.folder / "output.log").read_text()
        warnings = json.loads((self.folder / "run.json").read_text())["warnings"]
        self.warnings = {warning["code"]: warning["message"] for warning in warnings}
        self.files = sorted(path.name for path in self.folder.glob("profile/*"))

    def steps(self, rank=0):
        lines = (self.folder / f"profile/steps_rank{rank}.jsonl").read_text().splitlines()
        return [step for step in map(json.loads, lines) if "step" in step]

    def profiled(self, rank=0):
        return [step["step"] for step in self.steps(rank) if step.get("profiled")]


def record_beside_plain_run(command):
    """Returns the record, and what the command prints without laptime."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as plain:
        record = Record("record", command)
        return record, plain.communicate()[0]
