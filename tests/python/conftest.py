import os
import subprocess
from pathlib import Path

import pytest

from laptime.operators._registry import registered


@pytest.fixture
def repository():
    return Path(__file__).parents[2]


@pytest.fixture
def ulysses(repository, tmp_path):
    """A folder of three jobs, of two and four ranks."""
    archive = repository / "examples/ulysses.tar.zst"
    (tmp_path / "jobs").mkdir()
    subprocess.run(["tar", "--zstd", "-xf", archive, "-C", tmp_path / "jobs"], check=True)
    return tmp_path / "jobs"


@pytest.fixture(autouse=True)
def in_a_clean_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("LAPTIME_", "SLURM_", "OMPI_", "PMI_")) or name == "RANK":
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def with_no_operators():
    registered.clear()
