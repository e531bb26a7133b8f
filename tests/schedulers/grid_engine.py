"""A real one-node Grid Engine, from Debian's packages, with all its state in one folder.

Its daemons can only listen on every interface, so they get a network of their own, which has nothing but loopback.
"""

import re
import shlex
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import eventually

PROGRAMS = Path("/usr/lib/gridengine")
_SHARED = Path("/usr/share/gridengine")
COMMANDS = ("qsub", "qstat", "qdel", "qacct", "qconf", "qmod", "qalter", "qhost", "qselect")


def is_installed():
    return (PROGRAMS / "sge_qmaster").exists() and (PROGRAMS / "sge_execd").exists()


class GridEngine:
    """`bin` holds its commands, which can be called from outside its network."""

    def __init__(self, root, stack):
        self.root, self.bin, self._stack = root, root / "commands", stack
        self._variables = {
            "SGE_ROOT": str(root),
            "SGE_CELL": "default",
            "SGE_QMASTER_PORT": "6444",
            "SGE_EXECD_PORT": "6445",
        }
        self._enter = []

    def run(self, command, *args):
        return subprocess.run([self.bin / command, *args], capture_output=True, text=True).stdout.strip()

    def start(self):
        isolate = "ip link set lo up && hostname localhost && echo ready && exec cat"
        holder = self._spawn(["unshare", "--net", "--uts", "sh", "-c", isolate], subprocess.PIPE)
        assert holder.stdout.readline() == b"ready\n"
        variables = [f"{name}={value}" for name, value in self._variables.items()]
        self._enter = ["nsenter", f"--target={holder.pid}", "--net", "--uts", "env", *variables]
        self.bin.mkdir()
        for name in COMMANDS:
            (self.bin / name).write_text(f'#!/bin/sh\nexec {shlex.join(self._enter)} {PROGRAMS / name} "$@"\n')
            (self.bin / name).chmod(0o755)
        self._make_cell()
        self._start_daemon("sge_qmaster")
        eventually(lambda: self.run("qconf", "-sh") == "localhost", 90)
        self._configure()
        self._start_daemon("sge_execd")
        eventually(lambda: re.search(r"^all\.q@.* lx-\w+ *$", self.run("qstat", "-f"), re.MULTILINE), 90)

    def add_queue(self, **settings):
        self._load("-sq", "-Aq", settings)

    def cancel_all(self):
        self.run("qdel", "-u", "root")
        eventually(lambda: not self.run("qstat"), 60)

    def _make_cell(self):
        common, spool = self.root / "default" / "common", self.root / "qmaster"
        for folder in (common, spool, self.root / "execd"):
            folder.mkdir(parents=True)
        for name in ("bin", "lib", "util", "utilbin"):
            (self.root / name).symlink_to(f"/var/lib/gridengine/{name}")
        (common / "act_qmaster").write_text("localhost\n")
        # Flat files, since the spooling in Berkeley DB of Debian 12's build is known to crash.
        spooling = {"spooling_method": "classic", "spooling_lib": "libspoolc", "spooling_params": f"{common};{spool}"}
        bootstrap = (_SHARED / "default-bootstrap").read_text()
        (common / "bootstrap").write_text(_changed(bootstrap, admin_user="none", qmaster_spool_dir=spool, **spooling))
        settings = _changed(
            (_SHARED / "default-configuration").read_text(),
            execd_spool_dir=self.root / "execd",
            mailer="/bin/true",
            min_uid=0,
            min_gid=0,
            load_report_time="00:00:02",
            reporting_params="accounting=true reporting=false accounting_flush_time=00:00:00",
        )
        (self.root / "settings").write_text(settings)
        for command in (
            ["spoolinit", *spooling.values(), "init"],
            ["spooldefaults", "configuration", self.root / "settings"],
            ["spooldefaults", "complexes", _SHARED / "util/resources/centry"],
            ["spooldefaults", "usersets", _SHARED / "util/resources/usersets"],
            ["spooldefaults", "managers", "root"],
        ):
            subprocess.run([*self._enter, PROGRAMS / command[0], *command[1:]], check=True)

    def _configure(self):
        self._qconf("-as", "localhost")
        self._qconf("-Ap", _SHARED / "util/resources/pe/smp")
        quick = {"schedule_interval": "0:0:1", "flush_submit_sec": 1, "job_load_adjustments": "NONE"}
        self._load("-ssconf", "-Msconf", quick)
        # The queue keeps Grid Engine's own defaults for shells: csh, whatever a script's first line says.
        shells = {"shell": "/bin/csh", "shell_start_mode": "posix_compliant"}
        self.add_queue(qname="all.q", hostlist="localhost", slots=32, pe_list="smp", load_thresholds="NONE", **shells)

    def _load(self, show, add, changes):
        (self.root / "settings").write_text(_changed(self.run("qconf", show) + "\n", **changes))
        self._qconf(add, self.root / "settings")

    def _qconf(self, *args):
        subprocess.run([self.bin / "qconf", *args], check=True)

    def _start_daemon(self, name):
        log = self._stack.enter_context((self.root / f"{name}.log").open("wb"))
        self._spawn([*self._enter, "SGE_ND=1", PROGRAMS / name], log)

    def _spawn(self, command, output):
        options = {"stdin": subprocess.PIPE, "stdout": output, "stderr": subprocess.STDOUT, "start_new_session": True}
        child = self._stack.enter_context(subprocess.Popen(command, env={"PATH": "/usr/sbin:/usr/bin:/bin"}, **options))
        self._stack.callback(child.kill)
        return child


@contextmanager
def running_grid_engine():
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sge-", ignore_cleanup_errors=True)))
        root.chmod(0o755)
        engine = GridEngine(root, stack)
        engine.start()
        stack.callback(engine.cancel_all)
        yield engine


def _changed(text, **values):
    for name, value in values.items():
        text = re.sub(rf"(?m)^{name}\s.*", f"{name} {value}", text)
    return text
