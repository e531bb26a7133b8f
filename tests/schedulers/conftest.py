"""`site` is the test cluster's login with each scheduler in turn: real Slurm, real Grid Engine, and PBS's replies.

RUNBACK_TEST_PBS may name the folder of a real PBS's commands instead. The tests change its settings and delete its
jobs, so it must be yours alone. It needs one node pbs01 of 32 CPUs, the queues workq and closed (not enabled), and to
run root's jobs.
"""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from tests.schedulers import grid_engine, pbs
from tests.support import eventually

REAL_PBS = os.environ.get("RUNBACK_TEST_PBS")  # Read now, since each test starts without Runback's variables.


class SchedulerSite:
    """Each scheduler's class below tells what the tests must type for it."""

    def __init__(self, login, commands):
        self.login, self.commands, self.changed = login, commands, []
        for name in self.own_commands:
            self.unwrap(name)
        self.configure()

    def configure(self, **changes):
        self.login.configure(**{"scheduler": self.key, "sbatch_args": self.usual_options, **changes})

    def wrap(self, command, body):
        """Put a shell script in place of one of the scheduler's commands. `$real` is the real one."""
        self.login.wrap(command, f"real={self.commands / command}\n{body}")

    def unwrap(self, command):
        self.wrap(command, 'exec "$real" "$@"')

    def await_empty_queue(self):
        def is_empty():
            time.sleep(0.3)  # Each look starts a program.
            return not self.live_jobs()

        eventually(is_empty, 120)

    def run(self, command, *args):
        return subprocess.run([self.commands / command, *args], capture_output=True, text=True).stdout


class SlurmSite(SchedulerSite):
    key, submit_command, list_command, own_commands = "slurm", "sbatch", "squeue", ()
    hold, wrong_queue, time_limit, usual_options = "--hold", "-p nowhere", "--time=10", ()

    def live_jobs(self):
        return self.login.slurm("squeue", "-h", "-o", "%i").split()

    def use_up_time(self, job_id):
        self.login.slurm("scontrol", "update", f"JobId={job_id}", "EndTime=now+2")


class PbsSite(SchedulerSite):
    key, submit_command, list_command, own_commands = "pbs", "qsub", "qselect", pbs.COMMANDS
    hold, wrong_queue, time_limit, usual_options = "-h", "-q nowhere", "-l walltime=10:00", ("-q workq",)
    queue, cores, after = "workq", "-l select=1:ncpus={}:mpiprocs=1", "-W depend=afterany:{}"

    def live_jobs(self):
        return self.run("qselect").split()

    def use_up_time(self, job_id):
        self.run("qalter", "-l", "walltime=1", job_id)

    def suspend(self, job_id):
        self.run("qsig", "-s", "suspend", job_id)

    def resume(self, job_id):
        self.run("qsig", "-s", "resume", job_id)

    def hide_accounts(self):
        self.wrap("qstat", '[ "$1" = -x ] || exec "$real" "$@"')

    def seconds_used(self, job_id):
        used = re.search(r"resources_used.walltime = 00:(\d+):(\d+)", self.run("qstat", "-xf", job_id))
        return used and 60 * int(used[1]) + int(used[2])

    def set(self, name, value):
        self.run("qmgr", "-c", f'set server {name}="{value}"')
        self.changed.append(name)

    def clean_up(self):
        self.run("qdel", *self.live_jobs())
        self.await_empty_queue()
        for name in self.changed:
            self.run("qmgr", "-c", f"unset server {name}")


class GridEngineSite(SchedulerSite):
    key, submit_command, list_command, own_commands = "sge", "qsub", "qstat", grid_engine.COMMANDS
    hold, wrong_queue, time_limit, usual_options = "-h", "-q nowhere", "-l h_rt=30", ("-pe smp",)
    queue, cores, after = "all.q", "-pe smp {}", "-hold_jid {}"

    def live_jobs(self):
        return [row.split()[0] for row in self.run("qstat").splitlines()[2:]]

    def use_up_time(self, job_id):
        """The limit of a running job can't be changed, so it is short."""

    def suspend(self, job_id):
        self.run("qmod", "-sj", job_id)

    def resume(self, job_id):
        self.run("qmod", "-usj", job_id)

    def hide_accounts(self):
        self.wrap("qacct", "exit 1")

    def seconds_used(self, job_id):
        used = re.search(r"ru_wallclock +(\d+)", self.run("qacct", "-j", job_id))
        return used and int(used[1])


@pytest.fixture
def slurm_site(hpc):
    return SlurmSite(hpc, Path("/usr/bin"))


@pytest.fixture
def pbs_commands(tmp_path_factory):
    return Path(REAL_PBS) if REAL_PBS else pbs.install(tmp_path_factory.mktemp("pbs"))


@pytest.fixture
def pbs_site(hpc, pbs_commands):
    site = PbsSite(hpc, pbs_commands)
    site.wrap("pbsnodes", '"$real" "$@" | sed s/pbs01/localhost/')  # Its node is this machine, and sees our /tmp.
    yield site
    site.clean_up()


@pytest.fixture(scope="session")
def engine(cluster_daemons):
    if not grid_engine.is_installed():
        pytest.skip("needs Grid Engine, which scripts/test.py --slow installs")
    with grid_engine.running_grid_engine() as engine:
        yield engine


@pytest.fixture
def sge_site(hpc, engine):
    yield GridEngineSite(hpc, engine.bin)
    engine.cancel_all()


@pytest.fixture(params=["slurm", "pbs", pytest.param("sge", marks=pytest.mark.slow)])
def site(request):
    return request.getfixturevalue(f"{request.param}_site")
