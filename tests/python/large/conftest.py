import subprocess
import sys

import pytest


@pytest.fixture
def serve(repository):
    """Starts a scripted server on loopback, and gives its URL."""
    servers = []

    def start(*options):
        command = [sys.executable, repository / "tests/measure/load/scripted_server.py", *options]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return f"http://127.0.0.1:{servers[-1].stdout.readline().strip()}"

    yield start
    for server in servers:
        server.kill()
        server.communicate()
