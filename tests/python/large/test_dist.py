"""What `make dist` made, away from the checkout."""

import re
import subprocess
import sys
from pathlib import Path

SYSTEM = re.compile(r"lib(c|m|dl|rt|z|pthread|gcc_s|stdc\+\+)\.so|ld-linux")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def test_the_tarball_runs_from_anywhere_on_its_own_libraries(repository):
    Path("a folder").mkdir()
    run("tar", "-xf", *repository.glob("dist/*.tar.gz"), "-C", "a folder")
    Path("link").symlink_to(*Path("a folder").glob("*/bin/laptime"))
    done = run(
        "./link",
        "diff",
        *sorted(repository.glob("examples/dit-*")),
        env={"PATH": "/usr/bin:/bin", "LD_DEBUG": "libs"},
    )
    assert "precision" in done.stdout
    own = done.stderr[done.stderr.index("a folder") :]
    loaded = re.findall(r"calling init: (.+)", own)
    assert len(loaded) > 10
    assert [path for path in loaded if "a folder" not in path] == []


def test_the_tarball_has_the_back_ends_and_starts_ranks(repository):
    run("tar", "-xf", *repository.glob("dist/*.tar.gz"))
    done = run(
        *Path().resolve().glob("*/bin/laptime"),
        "bench",
        "--smoke",
        "--device",
        "cpu",
        "--workloads",
        "gemm,all-reduce",
    )
    assert ": 2 pass\n" in done.stdout


def test_the_wheel_carries_its_libraries_and_the_command(repository):
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--no-deps", *repository.glob("dist/*.whl"))
    assert (
        "precision"
        in run("venv/bin/laptime", "diff", *sorted(repository.glob("examples/dit-*"))).stdout
    )
    assert "2 pass" in run("venv/bin/laptime", "bench", "--smoke", "--workloads", "pack").stdout
    (module,) = Path("venv/lib").glob("*/site-packages/laptime/_core*.so")
    assert module.with_name("py.typed").exists()
    needed = re.findall(r"=> (\S+)", run("ldd", module).stdout)
    assert len(needed) > 10
    assert [path for path in needed if "laptime.libs" not in path and not SYSTEM.search(path)] == []
