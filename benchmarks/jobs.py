"""Makes folders of many ranks from the traces of a few."""

import gzip
import re
import tarfile
from pathlib import Path

from tile import repeated

FSDP = Path(__file__).resolve().parent.parent / "tests" / "data" / "ranks" / "fsdp.tar.xz"
FSDP_PERIOD_US = 350_000  # a little over its four steps
MAX_LISTED_RANKS = 30  # PyTorch shortens a longer list of a group's ranks


def write_job(folder: Path, ranks: int, texts: list[bytes]) -> Path:
    """Rank r plays texts[r % len(texts)]. A gzip member of its own gives it its number."""
    bodies = [
        gzip.compress(re.sub(rb'"distributedInfo"', b'"replaced"', text.lstrip()[1:]), 6)
        for text in texts
    ]
    folder.mkdir()
    for rank in range(ranks):
        head = b'{"distributedInfo": {"rank": %d, "world_size": %d},' % (rank, ranks)
        (folder / f"rank{rank}.json.gz").write_bytes(
            gzip.compress(head) + bodies[rank % len(bodies)]
        )
    return folder


def copies_job(work: Path, trace: Path, ranks: int) -> Path:
    """Every rank is the one trace, so the job has as many lines as a large model."""
    folder = work / f"{trace.name.split('.')[0]}-{ranks}-ranks"
    return write_job(folder, ranks, [gzip.decompress(trace.read_bytes())])


def fsdp_job(work: Path, ranks: int, size: int) -> Path:
    """One FSDP group, dense in collectives, with at least `size` bytes of JSON for each rank."""
    folder = work / f"fsdp-{ranks}-ranks"
    listed = [str(rank) for rank in range(ranks)]
    if ranks > MAX_LISTED_RANKS:
        listed[MAX_LISTED_RANKS - 1 : -1] = ["..."]
    texts = []
    with tarfile.open(FSDP) as archive:
        for member in archive:
            file = archive.extractfile(member)
            assert file is not None
            text = file.read().replace(b'"Group size": 4', b'"Group size": %d' % ranks)
            text = text.replace(b'"[0, 1, 2, 3]"', f'"[{", ".join(listed)}]"'.encode())
            texts.append(text)
    times = -(-size // min(map(len, texts)))
    return write_job(
        folder, ranks, [b"".join(repeated(text, times, FSDP_PERIOD_US)) for text in texts]
    )
