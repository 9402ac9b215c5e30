"""What `make dist` made, away from the checkout."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[3]
BUILD = Path(sys.prefix).parent
TRACES = sorted(REPOSITORY.glob("examples/dit-*"))
DIFF = f"import laptime; print(laptime.diff(*{[str(trace) for trace in TRACES]}))"

# The newest symbols that manylinux_2_28 allows.
NEWEST = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}
SYSTEM = re.compile(
    r"lib(c|m|dl|rt|z|pthread|resolv|gcc_s|stdc\+\+|mpi|mpi_cxx|amdhip64)\.so|ld-linux"
)


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


@pytest.fixture(scope="module")
def wheel():
    (path,) = REPOSITORY.glob("dist/*.whl")
    return path


@pytest.fixture(scope="module")
def unpacked_wheel(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shutil.unpack_archive(wheel, folder, "zip")
    return folder


@pytest.fixture(scope="module")
def unpacked_tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball") / "a folder"
    folder.mkdir()
    run("tar", "-xf", *REPOSITORY.glob("dist/*.tar.gz"), "-C", folder)
    (root,) = folder.iterdir()
    return root


@pytest.fixture(scope="module", params=["unpacked_wheel", "unpacked_tarball"])
def artefact(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def headers(artefact):
    """The name of each ELF file, with what it tells the loader."""
    files = [path for path in artefact.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert len(binaries) > 10
    return {path.name: run("objdump", "-p", path).stdout for path in binaries}


def test_one_wheel_serves_every_python_and_glibc_2_28(wheel):
    assert wheel.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")


def test_no_file_needs_a_newer_system(headers):
    for name, text in headers.items():
        needed = text.partition("Version References:")[2]
        for library, version in re.findall(rf" ({'|'.join(NEWEST)})_(\S+)", needed):
            assert tuple(map(int, version.split("."))) <= NEWEST[library], (name, library)


def test_each_library_is_carried_or_is_the_systems(headers):
    assert [name for name in headers if SYSTEM.match(name) or "libicu" in name] == []
    assert len([name for name in headers if name.startswith("libtbb")]) == 1
    for name, text in headers.items():
        for library in re.findall(r"NEEDED +(\S+)", text):
            assert library in headers or SYSTEM.match(library), name


def test_no_library_is_sought_in_the_build(headers):
    for name, text in headers.items():
        for path in re.findall(r"R(?:UN)?PATH +(\S+)", text):
            assert str(BUILD) not in path, name


def test_licences_come_with_the_libraries(artefact):
    (folder,) = artefact.rglob("bundled")
    names = " ".join(path.name for path in folder.iterdir())
    for package in ("fmt", "isa-l", "libarchive", "re2", "simdjson", "tbb", "yaml-cpp", "zstd"):
        assert package in names


def test_the_tarball_runs_from_anywhere_on_its_own_libraries(unpacked_tarball):
    Path("link").symlink_to(unpacked_tarball / "bin/laptime")
    done = run("./link", "diff", *TRACES, env={"LD_DEBUG": "libs"})
    assert "precision" in done.stdout
    loaded = re.findall(r"calling init: (.+)", done.stderr)
    assert len(loaded) > 10
    assert [path for path in loaded if "a folder" not in path and not SYSTEM.search(path)] == []


def test_the_tarball_has_the_back_ends_and_starts_ranks(unpacked_tarball):
    options = ["--smoke", "--device", "cpu", "--workloads", "gemm,all-reduce"]
    assert ": 2 pass\n" in run(unpacked_tarball / "bin/laptime", "bench", *options).stdout


def test_the_tarball_loads_a_server_with_its_own_libcurl(unpacked_tarball, serve):
    command = [unpacked_tarball / "bin/laptime", "load", "--base-url", serve()]
    command += ["--num-prompts", "2", "--random-input-len", "8", "--random-output-len", "4"]
    done = run(*command, env={"LD_DEBUG": "libs"})
    assert re.search(r"calling init: .*a folder.*/libcurl\.so", done.stderr)


@pytest.mark.parametrize("version", ["3.10", "3.15"])
def test_the_wheel_works_on_the_oldest_python_and_the_newest(wheel, version):
    run(BUILD / f"python-{version}/bin/python", "-m", "venv", "--without-pip", "venv")
    run(sys.executable, "-m", "pip", "--python", "venv", "install", "--no-compile", wheel)
    assert "precision" in run("venv/bin/laptime", "diff", *TRACES).stdout
    assert "2 pass" in run("venv/bin/laptime", "bench", "--smoke", "--workloads", "pack").stdout
    assert "precision" in run("venv/bin/python", "-c", DIFF).stdout
    assert Path(f"venv/lib/python{version}/site-packages/laptime/py.typed").exists()


def test_both_run_on_glibc_2_28_and_an_old_libstdcxx(wheel, unpacked_tarball):
    """Only a loader finds the symbols that an old system has in another library, or not at all."""
    glibc = BUILD / "toolchain/x86_64-conda-linux-gnu/sysroot/lib64"
    loader = [glibc / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", glibc]
    others = ["old/lib/libgcc_s.so.1", "old/lib/libstdc++.so.6", "lib/libz.so.1"]
    preloaded = ":".join(str(BUILD / "toolchain" / library) for library in others)
    old = {"LD_PRELOAD": preloaded, "LD_BIND_NOW": "1"}
    program = unpacked_tarball / "bin/laptime"
    assert "precision" in run(*loader, program, "diff", *TRACES, env=old).stdout

    python = BUILD / "python-3.10/bin/python"
    run(python, "-m", "pip", "install", "--no-compile", "--target", "site", wheel)
    backend = "import ctypes; ctypes.CDLL('site/laptime-backends/cpu.so')"
    done = run(*loader, python, "-c", f"{DIFF}; {backend}", env=old | {"PYTHONPATH": "site"})
    assert "precision" in done.stdout


@pytest.mark.parametrize("imports", ["laptime, torch, jax", "jax, torch, laptime"])
def test_the_module_shares_a_process_with_the_frameworks(imports):
    script = f"""
import {imports}
{DIFF}
try:
    laptime.diff("absent", "absent")
except laptime.Error:
    print("sums", int(torch.ones(3).sum()), int(jax.numpy.ones(3).sum()))
print(open("/proc/self/maps").read())
"""
    output = run(sys.executable, "-c", script).stdout
    assert "precision" in output
    assert "sums 3 3" in output
    assert len(set(re.findall(r"\S*libstdc\+\+\S*", output))) == 1
