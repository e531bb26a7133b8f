"""A stand-in for OpenPBS's commands, which really runs its jobs: python pbs.py FOLDER COMMAND ARGUMENT...

Its replies, exit codes and handling of output are those of OpenPBS 23.06, some of which pbs_replies/ holds. It has the
queues workq and closed. Of qmgr's settings it heeds the history, `-k` as a default option, and the limits on a user's
CPUs.
"""

import fcntl
import getopt
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

COMMANDS = ("qsub", "qstat", "qselect", "qdel", "qalter", "qsig", "qmgr", "pbsnodes")
REPLIES = Path(__file__).with_name("pbs_replies")
UNKNOWN_JOB, UNKNOWN_QUEUE, DISABLED_QUEUE, UNKNOWN_RESOURCE, BESIDE_SELECT = 15001, 15018, 15021, 15035, 15109
JOB_HAS_FINISHED, OVER_A_LIMIT = 15139, 15143
KILLED_FOR_WALLTIME = -29
DELETED, FINISHED, FAILED = "91", "92", "93"
NODE_CPUS = 32


def install(folder):
    """Returns the folder of the commands."""
    (commands := folder / "bin").mkdir()
    for name in COMMANDS:
        (commands / name).write_text(f'#!/bin/sh\nexec {sys.executable} -IS {__file__} {folder} {name} "$@"\n')
        (commands / name).chmod(0o755)
    return commands


def fail(message, number):
    print(message, file=sys.stderr)
    sys.exit(number % 256)


def load(job_id):
    with suppress(FileNotFoundError):
        job = json.loads((FOLDER / f"{job_id}.json").read_text())
        return job if job["job_state"] != "F" or setting("job_history_enable") else None


def live_jobs():
    jobs = {path.stem: load(path.stem) for path in sorted(FOLDER.glob("*.json"))}
    return {job_id: job for job_id, job in jobs.items() if job and job["job_state"] != "F"}


def setting(name):
    with suppress(FileNotFoundError):
        return (FOLDER / f"{name}.setting").read_text()


def is_over_limit(name, cpus, states):
    limit = re.search(r"=(\d+)", setting(name) or "")
    used = sum(job["Resource_List.ncpus"] for job in live_jobs().values() if job["job_state"] in states)
    return limit and used + cpus > int(limit[1])


def why_waiting(cpus):
    if cpus > NODE_CPUS:
        return f"Can Never Run: Insufficient amount of resource: ncpus (R: {cpus} A: {NODE_CPUS} T: {NODE_CPUS})"
    if is_over_limit("max_run_res.ncpus", cpus, "R"):
        return "Not Running: Server per-user limit reached on resource ncpus"
    return None


def save(job_id, job):
    (FOLDER / f"{job_id}.new").write_text(json.dumps(job))
    (FOLDER / f"{job_id}.new").replace(FOLDER / f"{job_id}.json")


def qsub(args):
    try:
        pairs, (script,) = getopt.getopt(args, "a:A:c:C:e:fhIj:J:k:l:m:M:N:o:p:q:r:R:S:u:v:VW:XzP:")
    except (getopt.GetoptError, ValueError):
        fail("usage: qsub [-a date_time] [-A account_string] [-c interval]", 2)
    options = dict(pairs)
    resources = dict(item.split("=", 1) for name, value in pairs if name == "-l" for item in value.split(","))
    if not re.fullmatch(r"[A-Za-z0-9_+.-]{1,236}", options["-N"]):
        fail("qsub: illegal -N value\nusage: qsub [-a date_time] [-A account_string] [-c interval]", 2)
    if options.get("-q") == "closed":
        fail("qsub: Queue is not enabled", DISABLED_QUEUE)
    if options.get("-q", "workq") != "workq":
        fail("qsub: Unknown queue", UNKNOWN_QUEUE)
    for name in resources.keys() - {"select", "place", "walltime", "ncpus", "mpiprocs", "mem"}:
        fail(f"qsub: Unknown resource Resource_List.{name}", UNKNOWN_RESOURCE)
    for name in resources.keys() & {"ncpus", "mem"} if "select" in resources else ():
        fail(f'qsub: "-lresource=" cannot be used with "select" or "place", resource is: {name}', BESIDE_SELECT)
    select = resources.get("select", f"1:ncpus={resources.get('ncpus', 1)}")
    cpus = int(select.partition(":")[0]) * int((re.findall(r"ncpus=(\d+)", select) or [1])[0])
    if is_over_limit("max_queued_res.ncpus", cpus, "QHRS"):
        fail("qsub: would exceed per-user limit on resource ncpus in complex", OVER_A_LIMIT)
    with (FOLDER / "sequence").open("a") as sequence:
        fcntl.flock(sequence, fcntl.LOCK_EX)
        job_id = f"{1234 + len(list(FOLDER.glob('*.SC')))}.pbs01"
        shutil.copy(script, FOLDER / f"{job_id}.SC")
    job = {"Job_Name": options["-N"], "Job_Owner": "root@pbs01", "job_state": "Q", "Hold_Types": "n"}
    job |= {"Output_Path": f"pbs01:{Path.cwd() / options['-o']}"}
    job |= {"Keep_Files": (setting("default_qsub_arguments") or "-kn").removeprefix("-k")}
    job |= {"Variable_List": ",".join([f"PBS_O_WORKDIR={Path.cwd()}", *filter(None, [options.get("-v")])])}
    job |= {f"Resource_List.{name}": value for name, value in (resources | {"ncpus": cpus}).items()}
    if "-h" in options:
        job |= {"job_state": "H", "Hold_Types": "u"}
    elif options.get("-W", "").startswith("depend="):
        job |= {"job_state": "H", "Hold_Types": "s", "depend": options["-W"].removeprefix("depend=")}
    elif comment := why_waiting(cpus):
        job |= {"comment": comment}
    save(job_id, job)
    if job["job_state"] == "Q" and "comment" not in job:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.Popen([sys.executable, "-IS", __file__, FOLDER, "mom", job_id], start_new_session=True, **quiet)
    print(job_id)


def mom(args):
    """Run a job in the home folder, with a bare environment, and deliver its output at the end, unless it is kept."""
    (job_id,) = args
    job, spool, nodes = load(job_id), FOLDER / f"{job_id}.OU", FOLDER / f"{job_id}.nodes"
    delivered, keep = Path(job["Output_Path"].partition(":")[2]), job["Keep_Files"]
    spool = delivered if "d" in keep else spool
    select = job.get("Resource_List.select", "1")
    ranks = re.search(r"mpiprocs=(\d+)", select)
    nodes.write_text("pbs01\n" * int(select.partition(":")[0]) * int(ranks[1] if ranks else 1))
    variables = {"HOME": str(FOLDER), "PATH": os.defpath, "PBS_JOBID": job_id, "PBS_JOBNAME": job["Job_Name"]}
    variables |= {"PBS_NODEFILE": str(nodes), **dict(item.split("=", 1) for item in job["Variable_List"].split(","))}
    with spool.open("a") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        command = ["bash", FOLDER / f"{job_id}.SC"]
        shell = subprocess.Popen(command, cwd=FOLDER, env=variables, start_new_session=True, **streams)
        job |= {"comment": "Job run at Fri Jan 01 at 04:03 on (pbs01:ncpus=1)", "session_id": shell.pid, "run_count": 1}
        save(job_id, job | {"job_state": "R"})
        began, status = time.monotonic(), None
        while shell.poll() is None and status is None:
            time.sleep(0.1)
            if (FOLDER / f"{job_id}.deleted").exists():
                status = DELETED
            elif (FOLDER / f"{job_id}.overdue").exists():
                print("=>> PBS: job killed: walltime 3 exceeded limit 1", file=output, flush=True)
                status = KILLED_FOR_WALLTIME
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(shell.pid, number)
            shell.wait(10)
    save(job_id, job | {"job_state": "E"})
    if keep == "n":
        with suppress(OSError):
            shutil.copy(spool, delivered)
    job |= {"resources_used.walltime": time.strftime("%T", time.gmtime(time.monotonic() - began))}
    job |= {"resources_used.ncpus": job["Resource_List.ncpus"], "job_state": "F"}
    if status == DELETED:  # Its exit status is still the shell's own.
        save(job_id, job | {"substate": DELETED, "Exit_status": shell.wait()})
    else:
        code = status or shell.returncode
        save(job_id, job | {"substate": FAILED if code else FINISHED, "Exit_status": code})


def qselect(_args):
    for job_id in live_jobs():
        print(job_id)


def qalter(args):
    """Only to cut a walltime short."""
    (FOLDER / f"{args[-1]}.overdue").touch()


def qsig(args):
    _, name, job_id = args
    job = load(job_id)
    os.killpg(job["session_id"], signal.SIGSTOP if name == "suspend" else signal.SIGCONT)
    save(job_id, job | {"job_state": "S" if name == "suspend" else "R"})


def qmgr(args):
    name, _, value = args[1].split(" ", 2)[2].partition("=")
    (FOLDER / f"{name}.setting").write_text(value.strip('"'))


def pbsnodes(_args):
    print((REPLIES / "nodes.txt").read_text())


def qstat(args):
    if args == ["--version"]:
        return print("pbs_version = 23.06.06")
    pairs, names = getopt.getopt(args, "BEQfx")
    if "-B" in dict(pairs):
        settings = [f"    {path.stem} = {path.read_text()}" for path in FOLDER.glob("*.setting")]
        return print("Server: pbs01", "    default_queue = workq", *settings, "", sep="\n")
    if "-Q" in dict(pairs):
        for name in names or ("workq", "closed"):
            if name not in ("workq", "closed"):
                fail(f"qstat: Unknown queue {name}", UNKNOWN_QUEUE)
            print(f"Queue: {name}\n    queue_type = Execution\n    enabled = {name == 'workq'}\n    started = True\n")
        return None
    if "-x" in dict(pairs) and not setting("job_history_enable"):
        fail(f"qstat: PBS is not configured to maintain job history {names[0]}", 0)
    if "-E" in dict(pairs):  # Then it complains only if it has no job to show, and only of the last.
        shown = [name for name in names if load(name) and ("-x" in dict(pairs) or name in live_jobs())]
        names = shown or names[-1:]
    error = 0
    for job_id in names:
        if not (job := load(job_id)):
            print(f"qstat: Unknown Job Id {job_id}", file=sys.stderr)
            error = UNKNOWN_JOB
        elif job["job_state"] == "F" and "-x" not in dict(pairs):
            advice = "use -x or -H to obtain historical job information"
            print(f"qstat: {job_id} Job has finished, {advice}", file=sys.stderr)
            error = JOB_HAS_FINISHED
        else:
            print(f"Job Id: {job_id}")
            for line in (f"    {name} = {value}" for name, value in job.items()):
                print("\n\t".join([line[:79], *re.findall(".{1,71}", line[79:])]))
            print()
    sys.exit(error % 256)


def qdel(args):
    error = 0
    for job_id in args:
        if not (job := load(job_id)):
            print(f"qdel: Unknown Job Id {job_id}", file=sys.stderr)
            error = UNKNOWN_JOB
        elif job["job_state"] == "F":
            print(f"qdel: Job has finished {job_id}", file=sys.stderr)
            error = JOB_HAS_FINISHED
        else:
            (FOLDER / f"{job_id}.deleted").touch()
            if job["job_state"] == "S":
                os.killpg(job["session_id"], signal.SIGCONT)
            elif job["job_state"] == "H" or (job["job_state"] == "Q" and "comment" in job):
                save(job_id, job | {"job_state": "F", "substate": DELETED})
    sys.exit(error % 256)


if __name__ == "__main__":
    FOLDER = Path(sys.argv[1])
    globals()[sys.argv[2]](sys.argv[3:])
