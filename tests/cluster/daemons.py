"""A real one-node cluster on loopback: munged, slurmctld, slurmd and sshd, with all their state in one folder."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support import eventually
from tests.windows.wine import LINUX_SSH_CONFIG, on_linux

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "sshd", "ssh")
OTHER_BASH = os.environ.get("TEST_CLUSTER_BASH")
"""The path of a bash, such as 4.2, for the cluster's logins to use."""
_PATH = f"{os.environ.get('PATH', '')}:/usr/sbin"
SLURM_SETTINGS = {
    "SlurmUser": "root",
    "ProctrackType": "proctrack/linuxproc",
    "MailProg": "/bin/true",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_CPU",
    "SlurmdParameters": "config_overrides",
    "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
    "ReturnToService": 2,
    "KillWait": 2,
}


def why_not_runnable(*programs):
    if sys.platform != "linux" or os.geteuid() != 0:
        return "the test cluster needs Linux and root"
    if absent := [name for name in programs if not shutil.which(name, path=_PATH)]:
        return f"the test cluster needs {', '.join(absent)}, which scripts/test.py installs"
    return None


def why_unavailable():
    if reason := why_not_runnable(*PROGRAMS):
        return reason
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        return "Slurm listens where the host name resolves to, and here that is not loopback"
    return None


class RealCluster:
    """`bin` comes first on the PATH of every login, so a test can put a faulty wrapper around a real command."""

    def __init__(self, folder):
        self.folder = folder
        self.home, self.bin, self.key = folder / "home", folder / "bin", folder / "id_ed25519"
        self.ssh_config = folder / "ssh_config"
        self.environment = {**os.environ, "SLURM_CONF": str(folder / "slurm.conf"), "PATH": _PATH}
        self.port, self._slurm_ports = (ports := _free_ports(3))[0], ports[1:]
        self._daemons = {}

    def slurm(self, *command):
        """Run one of Slurm's commands as its administrator would."""
        done = subprocess.run(list(map(str, command)), env=self.environment, capture_output=True, text=True)
        return done.stdout.strip()

    def configure_slurm(self, min_job_age=300, cpus=32):
        host = socket.gethostname().partition(".")[0]
        address = socket.gethostbyname(socket.gethostname())
        settings = {
            **SLURM_SETTINGS,
            "ClusterName": "test",
            "SlurmctldHost": f"{host}({address})",
            "SlurmctldPort": self._slurm_ports[0],
            "SlurmdPort": self._slurm_ports[1],
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "AuthInfo": f"socket={self.folder}/munge.socket",
            "StateSaveLocation": self.folder / "state",
            "SlurmdSpoolDir": self.folder / "spool",
            "SlurmctldPidFile": self.folder / "slurmctld.pid",
            "SlurmdPidFile": self.folder / "slurmd.pid",
            "MinJobAge": min_job_age,
            "NodeName": f"node01 NodeHostname={host} NodeAddr={address} CPUs={cpus} RealMemory=16000",
        }
        partitions = ["debug Nodes=node01 Default=YES State=UP", "parked Nodes=node01 State=DOWN"]
        lines = [*(f"{key}={value}" for key, value in settings.items()), *(f"PartitionName={p}" for p in partitions)]
        (self.folder / "slurm.conf").write_text("\n".join(lines) + "\n")

    def start(self):
        for folder in (self.home, self.bin, self.folder / "state", self.folder / "spool", Path("/run/sshd")):
            folder.mkdir(exist_ok=True)
        self.reset_logins()
        self._start_munge()
        self.configure_slurm()
        self.start_controller()
        self._start("slurmd", "-D", "-N", "node01")
        new_key(self.key)
        (self.folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {new_key(self.folder / 'host_key')}")
        self.ssh_config.write_text(
            f"Host hpc\n  HostName 127.0.0.1\n  Port {self.port}\n  User root\n  IdentityFile {self.key}\n"
            f"Host *\n  IdentitiesOnly yes\n  IdentityAgent none\n  UserKnownHostsFile {self.folder}/known_hosts\n"
        )
        self.start_sshd()
        eventually(lambda: self.slurm("sinfo", "-h", "-p", "debug", "-o", "%t") == "idle", 60)

    def reset_logins(self):
        for file in [*self.bin.iterdir(), *self.home.glob(".*rc")]:
            file.unlink()
        (self.home / ".bash_profile").write_text(f'PATH="{self.bin}:$PATH"\n')
        if OTHER_BASH:
            (self.bin / "bash").symlink_to(OTHER_BASH)
            (self.home / ".bashrc").write_text(f'PATH="{self.bin}:$PATH"\n')

    def start_controller(self):
        self._start("slurmctld", "-D")
        eventually(lambda: _listens(socket.gethostbyname(socket.gethostname()), self._slurm_ports[0]))

    def start_sshd(self, *extra_lines):
        """The extra lines win over the usual ones."""
        self.stop("sshd")
        lines = [
            *extra_lines,
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {self.folder}/host_key",
            f"AuthorizedKeysFile {self.key}.pub",
            "PidFile none",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "StrictModes no",
            "DisableForwarding yes",
            "MaxStartups 100",
            "Subsystem sftp internal-sftp",
            # USER_IS_ROOT keeps out the Lmod that the slow suite installs, so that both suites test the same cluster.
            f"SetEnv SLURM_CONF={self.folder}/slurm.conf HOME={self.home} USER_IS_ROOT=1",
        ]
        (self.folder / "sshd_config").write_text("\n".join(lines) + "\n")
        self._start("sshd", "-D", "-e", "-f", self.folder / "sshd_config")
        eventually(lambda: _listens("127.0.0.1", self.port))

    def reset(self):
        """Undo what a test has done."""
        self.reset_logins()
        if not self.is_running("slurmctld"):
            self.start_controller()
        self.start_sshd()
        self.cancel_all()

    def is_running(self, name):
        return name in self._daemons

    def cut_connections(self):
        """End the sessions of our sshd, as a failing network would."""
        for child in psutil.Process(self._daemons["sshd"].pid).children(recursive=True):
            with suppress(psutil.Error):
                if child.name().startswith("sshd"):
                    child.kill()

    def cancel_all(self):
        self.slurm("scancel", "--user=root")
        eventually(lambda: not self.slurm("squeue", "-h"), 60)

    def stop(self, name):
        if daemon := self._daemons.pop(name, None):
            daemon.terminate()
            try:
                daemon.wait(10)
            except subprocess.TimeoutExpired:
                daemon.kill()
                daemon.wait()

    def shut_down(self):
        try:
            if self.is_running("slurmctld"):
                self.cancel_all()
        finally:
            for name in ("sshd", "slurmd", "slurmctld", "munged"):
                self.stop(name)

    def _start_munge(self):
        key = self.folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        files = [f"--{name}-file={self.folder}/munge.{name}" for name in ("key", "pid", "seed")]
        self._start("munged", "--foreground", "--force", f"--socket={self.folder}/munge.socket", *files)
        eventually((self.folder / "munge.socket").exists)

    def _start(self, name, *args):
        with (self.folder / f"{name}.log").open("ab") as log:
            command = [shutil.which(name, path=_PATH), *args]
            self._daemons[name] = subprocess.Popen(
                command, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )


class BorrowedCluster:
    """The real cluster as a test under Wine has it: through ssh alone, with no hand on its daemons."""

    ssh_config = LINUX_SSH_CONFIG

    def slurm(self, *command):
        return on_linux(shlex.join(map(str, command))).stdout.strip()

    def reset(self):
        self.slurm("scancel", "--user=root")


@contextmanager
def short_folder(prefix):
    """Not under pytest's folder, whose path can be too long for a socket."""
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@contextmanager
def running_cluster():
    with short_folder("cluster-") as folder:
        cluster = RealCluster(folder)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.shut_down()


def new_key(path):
    """Make an SSH key, and return its public half."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _listens(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0
