"""Runs every benchmark of reading traces; docs/performance.md has the method."""

import sys

import commands
import cores
import memory
import peers
import ranks
import speed
from parts import run_parts

PARTS = {
    f"{module.__name__}/{name}": part
    for module in (speed, memory, ranks, cores, peers, commands)
    for name, part in module.PARTS.items()
}

if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))
