"""A whole site from Debian's packages, in namespaces of its own: a jump host, a login node and two compute nodes.

It opens no port on this machine, so any number can run at once. `etc/` is laid over the site's /etc, and login.sh makes
the accounts and QOS. All hosts share /home, and each has its own /tmp.
"""

import shlex
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.cluster import daemons
from tests.openfoam import V2412
from tests.support import eventually

HERE = Path(__file__).parent
USER = "alice"
NODES = ("node1", "node2")
_PROGRAMS = ("slurmdbd", "mariadbd", "oathtool", "/usr/share/lmod/lmod/libexec/lmod")
_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
_OATH_SECRET = "00" * 20


def why_unavailable():
    return daemons.why_not_runnable(*daemons.PROGRAMS, *_PROGRAMS, str(V2412 / "bin" / "icoFoam"))


class Host:
    """Namespaces that last while their first process can read from us, so they never outlive the tests."""

    def __init__(self, log, unshare_options, *command, within=None):
        unshare = ["unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--fork", *unshare_options]
        with log.open("ab") as errors:
            self._process = subprocess.Popen(
                [*(within.enter if within else []), *unshare, *command],
                env=_ENVIRONMENT,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        assert self._process.stdout.readline() == b"up\n", log.read_text()
        first = psutil.Process(self._process.pid)
        while first.name() != "bash":
            (first,) = first.children()
        self.enter = ["nsenter", f"--target={first.pid}", "--mount", "--net", "--uts", "--ipc", "--pid"]

    def switch_off(self):
        self._process.stdin.close()
        self._process.stdout.close()
        self._process.wait(60)


class RealSite:
    """`ssh -F ssh_config hpc` reaches it while the shared login is open. A fresh login needs a one-time code."""

    def __init__(self, folder):
        self.folder = folder
        self.ssh_config = folder / "ssh_config"
        self.home = folder / "home" / USER
        """The site's /home/alice, as this machine sees it."""
        self._hosts = {}
        self._codes_used = 0

    @property
    def enter_login(self):
        return self._hosts["login"].enter

    def admin(self, *command, host="login", check=True):
        """Run a command as root, and return its output."""
        done = subprocess.run(
            [*self._hosts[host].enter, *map(str, command)],
            env=_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done.stdout.strip()

    def as_user(self, script, host="login", check=True):
        """Run shell lines in the user's login shell, with no ssh."""
        login = ("setpriv", f"--reuid={USER}", f"--regid={USER}", "--init-groups", "--reset-env", "bash", "-lc")
        return self.admin(*login, f"cd\n{script}", host=host, check=check)

    def sacct(self, job_id, *fields, steps=False):
        """A dict of the fields for each attempt of the job, and with `steps` for each step too."""
        options = ["--duplicates", "--noheader", "--parsable2", *([] if steps else ["--allocations"])]
        rows = self.admin("sacct", f"--jobs={job_id}", f"--format={','.join(fields)}", *options).splitlines()
        return [dict(zip(fields, row.split("|"), strict=True)) for row in rows]

    def fail_node(self, name):
        """Cut its power, with all that runs there. Slurm is told at once; alone it would notice in five minutes."""
        self.admin("ip", "link", "set", name, "down")  # Or its dying processes would close their connections.
        self._hosts.pop(name).switch_off()
        self.admin("scontrol", "update", f"NodeName={name}", "State=DOWN", "Reason=Not responding")

    def boot_node(self, name):
        script = (HERE / "node.sh").read_text()
        log = self.folder / "log" / f"{name}.log"
        self._hosts[name] = Host(log, [], "bash", "-c", script, "node", name, within=self._hosts["login"])
        states = ("sinfo", "--noheader", f"--nodes={name}", "--partition=compute", "--format=%t")
        eventually(lambda: self.admin(*states) in ("idle", "mix", "alloc"), 60)

    def open_shared_login(self):
        """Log in as the user does each morning, with the key and a one-time code."""
        if self._control("check"):
            return
        code = self.admin("oathtool", f"--counter={self._codes_used}", _OATH_SECRET)
        self._codes_used += 1
        typist = self.folder / "type_code"
        typist.write_text(f"#!/bin/sh\necho {code}\n")
        typist.chmod(0o755)
        environment = {**_ENVIRONMENT, "SSH_ASKPASS": str(typist), "SSH_ASKPASS_REQUIRE": "force"}
        with (self.folder / "log" / "ssh.log").open("ab") as log:
            command = ["ssh", "-F", self.ssh_config, "hpc", "true"]
            subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=True)

    def end_shared_login(self):
        self._control("exit")
        eventually(lambda: not self._control("check"))

    def failed_logins(self, log="sshd.log"):
        """How many logins the login node, or with `jump.log` the jump host, has seen fail since it started."""
        return (self.folder / "log" / log).read_text().count(" authenticating user ")

    def reset(self):
        """Cancel all jobs, and bring back failed nodes and the shared login. What an admin changed stays."""
        self.admin("scancel", f"--user={USER}")
        for name in NODES:
            if name not in self._hosts:
                self.boot_node(name)
        eventually(lambda: not self.admin("squeue", "--noheader"), 60)
        self.open_shared_login()

    def start(self):
        self._write_files()
        login = ("bash", HERE / "login.sh", self.folder, V2412)
        self._hosts["login"] = Host(self.folder / "log" / "login.log", ["--mount-proc"], *login)
        self._write_ssh_config()
        self.reset()

    def shut_down(self):
        """The shared login ends too, as its connection does."""
        while self._hosts:
            self._hosts.popitem()[1].switch_off()

    def _control(self, request):
        return subprocess.run(["ssh", "-F", self.ssh_config, "-O", request, "hpc"], capture_output=True).returncode == 0

    def _write_files(self):
        etc = shutil.copytree(HERE / "etc", self.folder / "etc")
        for folder in (self.folder / "log", self.home / ".ssh"):
            folder.mkdir(parents=True)
        with (etc / "slurm" / "slurm.conf").open("a") as settings:
            settings.writelines(f"{key}={value}\n" for key, value in daemons.SLURM_SETTINGS.items())
        (etc / "users.oath").write_text(f"HOTP {USER} - {_OATH_SECRET}\n")
        host_key = daemons.new_key(etc / "ssh" / "host_key")
        (self.folder / "known_hosts").write_text(f"jump,login {host_key}")
        (self.home / ".ssh" / "authorized_keys").write_text(daemons.new_key(self.folder / "id_ed25519"))

    def _write_ssh_config(self):
        jump_host = [*self.enter_login, "/usr/sbin/sshd", "-i", "-f", "/etc/ssh/jump_config"]
        self.ssh_config.write_text(
            "Host hpc\n  HostName login\n  ProxyJump jump\n"
            f"  ControlMaster auto\n  ControlPath {self.folder}/shared-login\n  ControlPersist 12h\n"
            f"Host jump\n  ProxyCommand {shlex.join(jump_host)} -E /var/log/jump.log\n"
            f"Host *\n  User {USER}\n  IdentityFile {self.folder}/id_ed25519\n  IdentitiesOnly yes\n"
            f"  IdentityAgent none\n  UserKnownHostsFile {self.folder}/known_hosts\n"
        )


@contextmanager
def running_site():
    with daemons.short_folder("site-") as folder:
        site = RealSite(folder)
        try:
            site.start()
            yield site
        finally:
            site.shut_down()
