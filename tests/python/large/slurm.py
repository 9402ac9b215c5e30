"""A one-node Slurm of the test's own, which touches no file or service of the machine's."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:2
PartitionName=main Nodes=node Default=YES State=UP
PartitionName=short Nodes=node MaxTime=1 State=UP
MaxArraySize=4
"""


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.1)


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


def configure(home, host):
    settings = {"home": home, "host": host, "user": getpass.getuser(), "ports": free_ports(2)}
    (home / "slurm.conf").write_text(CONFIGURATION.format(**settings))
    # Any device file can stand for a GPU that nothing opens.
    (home / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n")
    version = subprocess.check_output([program("slurmd"), "-V"], text=True).split()[1]
    plugin = "disabled" if int(version.split(".")[0]) >= 24 else "cgroup/v1"
    (home / "cgroup.conf").write_text(f"CgroupPlugin={plugin}\n")
    (home / "munge.key").touch(0o600)
    (home / "munge.key").write_bytes(os.urandom(128))


def host_on_loopback():
    """Slurm listens where the host's name leads. Gives such a name, and how to start under it."""
    host = socket.gethostname()
    if subprocess.run(["getent", "hosts", host], capture_output=True).stdout.startswith(
        b"127.0.0.1 "
    ):
        return host.split(".")[0], []
    if subprocess.run(["unshare", "--uts", "true"], capture_output=True).returncode == 0:
        return "localhost", [
            "unshare",
            "--uts",
            "sh",
            "-c",
            'hostname localhost && exec "$@"',
            "sh",
        ]
    return None, []


@contextmanager
def cluster(host, prefix):
    """Gives the path of its slurm.conf."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short, for the socket
        home.chmod(0o755)
        configure(home, host)
        env = {**os.environ, "SLURM_CONF": str(home / "slurm.conf")}

        def start(name, *arguments):
            daemon = stack.enter_context(
                subprocess.Popen([*prefix, program(name), *arguments], env=env)
            )
            stack.callback(daemon.terminate)

        def state():
            return subprocess.run(["sinfo", "-ho", "%T"], env=env, capture_output=True).stdout

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start(
            "munged",
            "-F",
            "--force",
            *(f"--{key}={home}/munge.{end}" for key, end in files.items()),
        )
        wait_until((home / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        wait_until(lambda: state() == b"idle\n")
        yield home / "slurm.conf"
