"""Records realistic regressions on one GPU.

Each run is a process. The runs of a wave start up together, and are then measured one at a time
while the others sleep. With --laptime, the programs do no profiling of their own, and `laptime run`
records them.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# The runs of a wave share the GPU's memory, and one of finetune takes up to 10 GB as it starts.
WAVES = {
    "trainer": "trainer/base.full trainer/again.full trainer/reshuffled.full",
    "trainer2": "trainer/padmax.full trainer/save.full trainer/eval.full",
    "generate": """
        generate/base.full generate/again.full generate/merged.full generate/lora.full
        generate/static.full generate/gil.full generate/offload.full
        generate/base.bare generate/sample.bare generate/nocache.bare""",
    "finetune": """
        finetune/base.full finetune/ema.full finetune/deterministic.full finetune/neighbour.full
        finetune/busycpu.full finetune/gelunew+forloop+clip.full finetune/scaler+clip.full""",
    "noshapes": """
        finetune/base.noshapes finetune/again.noshapes finetune/blocking.noshapes
        finetune/forloop.noshapes finetune/anomaly.noshapes finetune/loader.noshapes""",
    "noshapes2": """
        finetune/gc.noshapes finetune/busycpu.noshapes finetune/bigbatch.noshapes
        finetune/fp32.noshapes finetune/checkpointing.noshapes""",
    "stack": """
        finetune/base.stack finetune/again.stack finetune/gc.stack finetune/save.stack
        finetune/logging.stack""",
    "compiled": """
        compiled/base.full compiled/graphbreak.full compiled/dynamic.full compiled/recompile.full
        vision/graph.full vision/graph+efficient.full
        vision/sizes.noshapes vision/sizes+benchmark.noshapes
        vision/prefetch.bare vision/prefetch+onestream.bare""",
    "ranks": """
        ranks/ddp.full ranks/ddp+again.full ranks/ddp+alwayssync.full
        ranks/fsdp.full ranks/fsdp+reshard.full""",
}
START_LIMIT_S = 130
RUN_LIMIT_S = 50
ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "4", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


@dataclass
class Job:
    run: str
    turn: Path
    log: Path
    process: subprocess.Popen[bytes]

    def is_starting(self) -> bool:
        return self.process.poll() is None and not self.turn.with_suffix(".ready").exists()


def start_job(run: str, out: Path, turn: Path, laptime: str | None) -> Job:
    family, name = run.split("/")
    variant, mode = name.split(".")
    script = Path(__file__).with_name(f"{family}.py")
    log = out / f"{run}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    command = [
        sys.executable,
        "-B",
        str(script),
        variant,
        "plain" if laptime else mode,
        str(out / run),
    ]
    if laptime:
        command = [laptime, "run", "-o", str(out / run), "--", *command]
    turn.mkdir()  # for a lock of its own, since the runs start up together
    with log.open("w") as file:
        process = subprocess.Popen(
            command,
            env={
                **os.environ,
                **ENVIRONMENT,
                "TURN_FILE": str(turn),
                "LAPTIME_LOCK_DIR": str(turn),
            },
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    return Job(run, turn, log, process)


def stop_job(job: Job) -> None:
    if job.process.poll() is None:
        os.killpg(job.process.pid, signal.SIGKILL)
        job.process.wait()


def finish_job(job: Job) -> bool:
    """Gives the job its turn, and returns whether it succeeded."""
    start = time.monotonic()
    job.turn.with_suffix(".go").touch()
    try:
        job.process.wait(RUN_LIMIT_S)
    except subprocess.TimeoutExpired:
        stop_job(job)
    print(f"{job.run} took {time.monotonic() - start:.0f} s", flush=True)
    if job.process.returncode != 0:
        print(f"  FAILED with status {job.process.returncode}: see {job.log}", flush=True)
    return job.process.returncode == 0


def record_wave(runs: list[str], out: Path, laptime: str | None) -> int:
    """Returns the number of runs that failed."""
    with tempfile.TemporaryDirectory() as turns, contextlib.ExitStack() as cleanup:
        start = time.monotonic()
        jobs = [start_job(run, out, Path(turns, str(i)), laptime) for i, run in enumerate(runs)]
        for job in jobs:  # if interrupted, they would wait for ever, and hold the GPU's memory
            cleanup.callback(stop_job, job)
        while time.monotonic() - start < START_LIMIT_S and any(job.is_starting() for job in jobs):
            time.sleep(0.2)
        print(f"started in {time.monotonic() - start:.0f} s", flush=True)
        return sum(not finish_job(job) for job in jobs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder for the recordings")
    parser.add_argument(
        "waves",
        nargs="*",
        default=list(WAVES),
        metavar="wave",
        help=f"one of {', '.join(WAVES)}; or runs, as FAMILY/VARIANT.MODE, joined by commas",
    )
    parser.add_argument("--laptime", metavar="PROGRAM", help="record with `PROGRAM run`")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    waves = [WAVES.get(wave, wave).replace(",", " ").split() for wave in arguments.waves]
    failures = sum(record_wave(runs, arguments.out, arguments.laptime) for runs in waves)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
