"""A node that is cut off for longer than SlurmdTimeout."""

from pathlib import Path

import pytest

from harness import is_running
from twins import patiently

pytestmark = pytest.mark.root

LINGER = """\
#!/bin/bash
trap '' TERM
echo $$ >"$SLURM_JOB_NAME-$SLURMD_NODENAME"
until [ -e go ]; do sleep 0.1; done
"""


def test_its_jobs_go_as_they_asked_and_it_ends_them_before_it_takes_work(make_twins):
    twins = make_twins("shared", "SlurmdTimeout=8")
    desk, (n1, _) = twins.desk, twins.nodes
    script = twins.write("linger.sh", LINGER)
    desk.out("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=later")
    again = desk.submit("-J", "again", "--requeue", script)
    once = desk.submit("-J", "once", "--no-requeue", script)
    pids = [int(twins.wait_file(f"{name}-n1")) for name in ("again", "once")]
    desk.out("scontrol", "update", "NodeName=n2", "State=RESUME")

    supervisor = int(n1.out("ps", "-o", "ppid=", pids[0]))
    with twins.paused_process(supervisor):
        with twins.cut_off(n1):
            desk.wait_state(once, "NODE_FAIL")
            twins.wait_file("again-n2")
            check = f"! kill -0 {pids[0]} && ! kill -0 {pids[1]}"
            after = desk.submit("-w", "n1", "--wrap", check)
        patiently(lambda: not is_running(pids[1]), "the node has ended what it can")
        patiently(lambda: desk.field(after, "%T") != "PENDING", "the next job has the node")
        assert is_running(pids[0]) and not (twins.work / f"slurm-{after}.out").exists()
    desk.wait_state(after, "COMPLETED")
    twins.write("go", "")
    desk.wait_state(again, "COMPLETED")


def is_stopped(pid):
    return "\nState:\tT" in Path(f"/proc/{pid}/status").read_text()


def test_it_can_pause_its_jobs_so_that_none_runs_twice_at_once(make_twins):
    twins = make_twins("shared", "SlurmdTimeout=12", "FailoverAfter=2\nPauseCutOffJobs=YES")
    desk, (n1, _) = twins.desk, twins.nodes
    job = desk.submit("-J", "job", twins.write("linger.sh", LINGER))
    first = int(twins.wait_file("job-n1"))
    for head in twins.heads:
        twins.kill(head)
    twins.wait_log(n1, "pauses its jobs", "craned")
    patiently(lambda: is_stopped(first), "it is paused")
    twins.heads[0].out("cranectld")
    patiently(lambda: not is_stopped(first), "it has resumed")

    with twins.cut_off(n1):
        twins.wait_file("job-n2")
        assert is_stopped(first)
    patiently(lambda: not is_running(first), "the node has ended it")
    twins.write("go", "")
    desk.wait_state(job, "COMPLETED")
