"""The completion scripts, in the real shells."""

import os
import pty
import select
import subprocess
import time
from pathlib import Path

import pytest

SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(laptime completion bash)"),
    "zsh": (
        ["zsh", "-f", "-i"],
        "autoload -U compinit; compinit -u -D; source <(laptime completion zsh)",
    ),
}
LINES = {
    "ana\t": "analyze",
    "diff --fail-a\t5%": "diff --fail-above 5%",
    "diff --format ht\t": "diff --format html",
    "diff --format=ht\t": "diff --format=html",
    "compare --metric p99_tt\t": "compare --metric p99_ttft",
    "analyze a-tr\t": "analyze a-trace.json",
    "steps -o a-tr\t": "steps -o a-trace.json",
    "completion z\t": "completion zsh",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_values_and_files(shell):
    command, setup = SHELLS[shell]
    Path("a-trace.json").touch()
    terminal, inner = pty.openpty()
    streams = {"stdin": inner, "stdout": inner, "stderr": inner}
    env = os.environ | {"TERM": "vt100", "HISTFILE": "history"}
    with subprocess.Popen(["setsid", "-c", *command], env=env, **streams) as process:
        log = Path("typed")

        def enter(line, count):
            os.write(terminal, f"{line}\n".encode())
            deadline = time.monotonic() + 60
            while not log.exists() or len(log.read_text().splitlines()) < count:
                assert time.monotonic() < deadline, line
                if select.select([terminal], [], [], 0.02)[0]:
                    os.read(terminal, 65536)

        try:
            enter(f'{setup}; laptime() {{ echo "$*" >>typed; }}; laptime ready', 1)
            for count, keys in enumerate(LINES, 2):
                enter(f"laptime {keys}", count)
        finally:
            process.kill()
    typed = log.read_text().replace("above=", "above ").splitlines()
    assert typed == ["ready", *LINES.values()]
