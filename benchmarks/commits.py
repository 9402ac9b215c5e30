"""Plants a regression in one of 30 commits to a training script, and has `laptime bisect` find it.

The script knows nothing of laptime. The other commits edit the same files harmlessly, and two of
them do not run. It needs git, and a Python with PyTorch and CUDA.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from checks import Check, report

COMMITS = 30
BROKEN = 14, 15
STEPS = 30

MODEL = """\
import torch
import torch.utils.checkpoint
from torch import nn
from torch.nn import functional as F

REVISION = 0


class Attention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out(mixed.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x):
        return self.down(F.gelu(self.up(x)))


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.attention = Attention(width)
        self.feed_forward = FeedForward(width)

    def forward(self, x):
        x = x + self.attention(self.norms[0](x))
        return x + self.feed_forward(self.norms[1](x))
"""

TRAIN = """\
import torch
from torch import nn

from model import Block

REVISION = 0
WIDTH = 1024


def next_batch():
    return torch.randn(16, 1024, WIDTH, device="cuda")


model = nn.Sequential(*(Block(WIDTH) for _ in range(6))).cuda()
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
for step in range(100_000):
    batch = next_batch()
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
"""


@dataclass(frozen=True)
class Plant:
    commit: int
    file: str
    old: str
    new: str
    cause: str


PLANTS = {
    "fp32": Plant(
        19,
        "model.py",
        "        return self.down(F.gelu(self.up(x)))",
        '        with torch.autocast("cuda", enabled=False):\n'
        "            return self.down(F.gelu(self.up(x.float())))",
        "precision",
    ),
    "checkpointing": Plant(
        7,
        "model.py",
        "x + self.feed_forward(self.norms[1](x))",
        "x + torch.utils.checkpoint.checkpoint(\n"
        "            lambda y: self.feed_forward(self.norms[1](y)), x, use_reentrant=False\n"
        "        )",
        "recompute",
    ),
    "host-data": Plant(
        24,
        "train.py",
        'torch.randn(16, 1024, WIDTH, device="cuda")',
        "torch.randn(16, 1024, WIDTH).cuda()",
        "host-stall",
    ),
}


def git(folder: Path, *words: str) -> str:
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def make_repository(folder: Path, plant: Plant) -> list[str]:
    """Returns the commits, of which the first is the good one."""
    git(folder, "init", "--quiet")
    for number in range(COMMITS):
        files = {"model.py": MODEL, "train.py": TRAIN}
        if number >= plant.commit:
            files[plant.file] = files[plant.file].replace(plant.old, plant.new)
        if number in BROKEN:
            files["train.py"] = files["train.py"].replace("import Block", "import Layer")
        for name, text in files.items():
            (folder / name).write_text(text.replace("REVISION = 0", f"REVISION = {number}"))
        git(folder, "add", ".")
        git(folder, "commit", "--quiet", "--message", f"Change {number}")
    return git(folder, "rev-list", "--reverse", "HEAD").split()


def search(laptime: Path, name: str, plant: Plant) -> list[Check]:
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work) / "project"
        folder.mkdir()
        commits = make_repository(folder, plant)
        start = time.perf_counter()
        options = f"--good {commits[0]} --bad HEAD --steps {STEPS} -o - -o ../found.json".split()
        subprocess.run([laptime, "bisect", *options, "--", sys.executable, "train.py"], cwd=folder)
        found = json.loads((Path(work) / "found.json").read_text())
    print(f"\n{name}: {found['runs']} runs in {time.perf_counter() - start:.0f} s\n", flush=True)
    causes = [cause["cause"] for cause in found["causes"]]
    shown = [hunk for commit in found["commits"] for hunk in commit["changed_lines"]]
    last_line = plant.new.splitlines()[-1]
    has_line = bool(shown) and any(last_line in line for line in shown[0]["text"])
    return [
        (f"Wrong commit, {name}", found["culprits"] != [f"commit {commits[plant.commit]}"], 0),
        (f"Wrong cause, {name}", causes[:1] != [plant.cause], 0),
        (f"Wrong lines, {name}", not has_line, 0),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laptime", type=Path)
    parser.add_argument("plants", nargs="*", help=f"some of {', '.join(PLANTS)}; by default all")
    args = parser.parse_args()
    checks = []
    for name in args.plants or PLANTS:
        checks += search(args.laptime.resolve(), name, PLANTS[name])
    return report(checks)


if __name__ == "__main__":
    sys.exit(main())
