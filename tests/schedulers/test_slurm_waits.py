"""Slurm's reasons to wait. tests/site/test_queue.py meets the common ones on a real site."""

import pytest

from runback.cluster.schedulers import Outlook, QueueRow, QueueState
from runback.cluster.schedulers.slurm import SCHEDULER

SITE = """\
job|8 RUNNING compute normal aero cpu=1,mem=1G,node=1
partition|PartitionName=compute QoS=N/A MaxNodes=UNLIMITED MinNodes=0 TotalNodes=4
partition|PartitionName=wide QoS=roomy MaxNodes=UNLIMITED MinNodes=3 TotalNodes=8
partition|PartitionName=debug QoS=small MaxNodes=1 MinNodes=0 TotalNodes=4
qos|normal|||||
qos|small||mem=6G|cpu=2,gres/gpu=1|node=1|cpu=100|1.0|
qos|cheap|||||cpu=100|0.25|
qos|roomy|||cpu=64||
qos|boost|OverPartQOS||cpu=64|||1.0|2.0
association|here|aero|||cpu=3|cpu=200
association|here|aero|alice|||
association|here|teaching|||cpu=3|
association|there|teaching|||cpu=300|
"""


def wait(reason, partition="compute", qos="small", account="aero", site=SITE, time="", least="0:00"):
    job = f"job|7 PENDING {partition} {qos} {account} cpu=4,mem=8G,node=2,gres/gpu=1 {least}\n"
    return SCHEDULER.wait_of(QueueRow("7", QueueState.WAITING, "PENDING", time, reason), job + site)


@pytest.mark.parametrize(
    ("outlook", "words", "reasons"),
    [
        (
            Outlook.IN_TURN,
            "starts when other jobs end",
            "AssocGrpCPURunMinutesLimit QOSGrpBillingRunMinutes AssocGrpGRESRunMinutes MaxCpuRunMinsPerUser "
            "MaxNodeRunMinsPerAccount QOSMaxJobsPerUserLimit AssocMaxJobsLimit QOSGrpJobsLimit MaxJobsPerAccount "
            "QOSGrpCpuLimit QOSMaxGRESPerUser QOSMaxNodePerUserLimit AssocGrpMemLimit",
        ),
        (Outlook.IN_TURN, "", "Priority Resources Dependency BeginTime Licenses Reservation ReqNodeNotAvail"),
        (Outlook.BLOCKED, "used up", "AssocGrpCPUMinutesLimit QOSGrpBillingMinutes AssocGrpWallLimit"),
        (
            Outlook.BLOCKED,
            "it is held",
            "JobHeldUser JobHeldAdmin JobHoldMaxRequeue launch_failed_requeued_held job_requeued_in_held_state "
            "user_env_retrieval_failed_requeued_held launch_failure_limit_exceeded_requeued_held",
        ),
        (Outlook.BLOCKED, "", "PartitionDown PartitionNodeLimit InvalidAccount InvalidQOS ReservationDeleted"),
        (Outlook.NEVER, "more time", "QOSMaxWallDurationPerJobLimit AssocMaxCpuMinutesPerJobLimit"),
        (Outlook.NEVER, "larger", "QOSMaxCpuPerJobLimit AssocMaxMemPerNode QOSMaxGRESPerJob"),
        (Outlook.NEVER, "at a time", "QOSMaxCpuPerUserLimit QOSGrpMemLimit MaxNodePerAccount AssocGrpCpuLimit"),
        (Outlook.NEVER, "", "QOSMinCpuNotSatisfied PartitionConfig BadConstraints DependencyNeverSatisfied"),
    ],
)
def test_each_kind_of_reason(outlook, words, reasons):
    for reason in reasons.split():
        found = wait(reason)
        assert (found.outlook, words in found.why) == (outlook, True), reason
        assert bool(found.remedy) == (outlook is not Outlook.IN_TURN), reason


@pytest.mark.parametrize(
    ("reason", "job", "is_hopeless"),
    [
        ("QOSMaxCpuPerUserLimit", {"partition": "wide"}, False),
        ("QOSMaxCpuPerUserLimit", {"partition": "debug", "qos": "roomy"}, True),
        ("QOSMaxCpuPerUserLimit", {"partition": "debug", "qos": "boost"}, False),
        ("QOSMaxCpuPerUserLimit", {"site": ""}, False),
        ("AssocGrpCpuLimit", {"account": "teaching"}, False),
        ("AssocGrpCpuLimit", {"qos": "boost"}, False),
        ("QOSGrpCPURunMinutesLimit", {"time": "26:00"}, True),
        ("QOSGrpCPURunMinutesLimit", {"time": "25:00"}, False),
        ("QOSGrpCPURunMinutesLimit", {"time": "26:00", "least": "10:00"}, False),
        ("QOSGrpCPURunMinutesLimit", {"time": "26:00", "qos": "cheap"}, False),
        ("AssocGrpCPURunMinutesLimit", {"time": "1:00:00"}, True),
        ("AssocGrpCPURunMinutesLimit", {"time": "26:00"}, False),
        ("PartitionTimeLimit", {"partition": "debug,compute"}, False),
        ("PartitionNodeLimit", {"partition": "debug"}, True),
        ("PartitionNodeLimit", {"partition": "wide"}, True),
    ],
)
def test_never_needs_proof_from_the_limit_that_is_in_force(reason, job, is_hopeless):
    assert (wait(reason, **job).outlook is Outlook.NEVER) == is_hopeless


def test_a_hidden_limit_with_no_other_job_is_a_suspicion():
    assert "may by itself be larger" in wait("QOSMaxCpuPerUserLimit", site="").why


def test_an_unknown_reason_is_not_guessed_at():
    assert wait("SomethingNew") is None
