import time
from types import SimpleNamespace

import pytest

from runback.cluster.schedulers.slurm import SCHEDULER
from runback.jobs.next_poll import while_queued, while_running


def job(age=0, estimate=None, limit=None, poll_seconds=1200):
    return SimpleNamespace(
        created=time.time() - age,
        trial={"estimated_s": estimate},
        time_limit=limit,
        scheduler=SCHEDULER,
        cluster=SimpleNamespace(poll_seconds=poll_seconds),
    )


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({}, 30),
        ({"age": 400}, 400),
        ({"age": 9000}, 1200),
        ({"estimate": 500}, 500),
        ({"estimate": 500, "limit": "2:00"}, 120),
        ({"poll_seconds": 5}, 5),
    ],
)
def test_a_job_in_the_queue(facts, expected):
    assert while_queued(job(**facts)) == pytest.approx(expected, abs=2)


def test_an_expected_start_shortens_the_wait():
    assert while_queued(job(age=9000), time.time() + 100) == pytest.approx(100, abs=2)


@pytest.mark.parametrize(
    ("estimate", "elapsed", "remaining", "limit", "expected"),
    [
        (None, 1, None, None, 30),
        (None, 300, None, None, 300),
        (None, 9000, 200, None, 200),
        (None, 3500, 9000, 3600, 100),
        (700, 100, None, None, 600),
        (50, 100, None, None, 100),
        (None, 100, 1e300, None, 1200),
    ],
)
def test_a_running_job(estimate, elapsed, remaining, limit, expected):
    assert while_running(job(estimate=estimate), elapsed, remaining, limit) == expected
