"""Runs the commands that the README and the task pages show, as a reader would.

A `text` block straight after an `sh` block is a part of what that prints. A line must exit with 0,
unless its comment says otherwise.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs/tasks").glob("*.md"))]
BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
PUBLIC = Path(os.environ.get("LAPTIME_CORPUS", ROOT.parent / "shared/corpus")) / "public/kineto"


def shell(line, **variables):
    command = ["bash", "-o", "pipefail", "-c", line]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def two_commits():
    """A repository whose branch makes train.py do more work than `main` does."""
    script = Path("train.py")
    commit = "git add train.py && git -c user.name=test -c user.email=test@localhost commit -qm"
    assert shell(f"git init -qb main && {commit} first && git switch -qc my-branch").returncode == 0
    script.write_text(script.read_text().replace("LAYERS = 2", "LAYERS = 6"))
    assert shell(f"{commit} second").returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_commands_run_and_print_what_it_shows(page, serve):
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(Path(__file__).with_name("programs") / "train.py", ".")
    two_commits()
    variables = {"GITHUB_STEP_SUMMARY": "summary.md", "OMP_NUM_THREADS": "1"}
    if page.stem == "serving":
        variables |= {"H100_URL": serve(), "MI300X_URL": serve()}
    if page.stem == "slow-server":
        variables |= {"SERVER_URL": serve()}
    blocks = BLOCK.findall(page.read_text())
    assert blocks
    everything = ""
    for commands, shown in blocks:
        printed = ""
        for line in commands.replace("\\\n", "").splitlines():
            if line.startswith("make "):  # which would build, and run this test again
                line = f"make --dry-run -C {ROOT} {line.removeprefix('make ')}"
            done = shell(line.replace("--nproc-per-node 8", "--nproc-per-node 2"), **variables)
            assert done.returncode == int("# exits with 1" in line), f"{line}\n{done.stderr}"
            printed += done.stdout
            for written in re.findall(r"-o (\S+\.(?:html|md))", line):
                assert Path(written).stat().st_size > 0
        assert shown in printed
        everything += printed
    if page.stem == "topology":
        assert '"name": "backward"' in Path("results/report.html").read_text()
    if page.stem == "README":
        assert "communication" in shell("laptime diff before after").stdout
    if page.stem == "regression":
        assert "workload" in shell("laptime diff before after").stdout
        assert (
            "With " + shell("git log -1 --abbrev=10 --format='%h %s'").stdout.strip() in everything
        )


@pytest.mark.skipif(not PUBLIC.exists(), reason="there is no corpus")
def test_the_move_to_amd_shows_what_the_public_traces_give():
    shown = re.findall(
        r"```text\n(.*?)```", (ROOT / "docs/tasks/vendors.md").read_text(), re.DOTALL
    )
    printed = shell(f"laptime diff {PUBLIC}/timesformer-{{h100,mi300}}.json.gz").stdout
    assert printed.startswith(shown[0])


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}

    for page in [ROOT / "README.md", ROOT / "examples/README.md", *(ROOT / "docs").rglob("*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            assert not anchor or anchor in anchors(target), f"{page}: {path}#{anchor}"
