"""Runs every benchmark of reading traces; docs/performance.md has the method."""

import sys

import commands
import cores
import many_ranks
import memory
import peers
import speed
from parts import run_parts

PARTS = {
    f"{module.__name__}/{name}": part
    for module in (speed, memory, many_ranks, cores, peers, commands)
    for name, part in module.PARTS.items()
}

if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))
