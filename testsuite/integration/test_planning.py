"""Backfill, start estimates and reservations, with real daemons."""

import re
from datetime import datetime, timedelta

import pytest

from harness import ME, wait_until

SLEEP = "--wrap=sleep 600"
FAR = "2037-03-06T09:00:00"  # a Friday


def time_of(cluster, job, format):
    return datetime.fromisoformat(cluster.field(job, format))


def why(cluster, job):
    return cluster.out("crane", "why", job)


def running(cluster, *options, **keywords):
    job = cluster.submit(SLEEP, *options, **keywords)
    cluster.wait_state(job, "RUNNING")
    return job


def reserve(cluster, name, *words, start="now", length="Duration=600", users=f"Users={ME}"):
    create = ["scontrol", "create", "reservation", f"ReservationName={name}"]
    cluster.out(*create, f"StartTime={start}", length, users, *words)


def shown(cluster, name, key):
    return re.search(rf"\b{key}=(\S*)", cluster.out("scontrol", "show", "res", name))[1]


@pytest.fixture
def jam(cluster):
    """One node is busy for ten hours, and a job waits for both."""
    cluster.first = running(cluster, "-w", "n1", "--exclusive", "-t", "600")
    cluster.wide = cluster.submit(SLEEP, "-N2", "--exclusive", "-t", "60")
    return cluster


def test_only_a_job_that_ends_in_time_passes_a_planned_one(jam):
    long = jam.submit(SLEEP, "-t", "601")
    short = running(jam, "-t", "300")
    assert jam.field(long, "%T %r") == "PENDING Priority"
    assert "Scheduler=Backfill" in jam.out("scontrol", "show", "job", short)
    assert "Scheduler=Main" in jam.out("scontrol", "show", "job", jam.first)
    assert f"the first of which is job {jam.wide}" in why(jam, long)
    jam.out("scancel", jam.first, short)
    jam.wait_state(jam.wide, "RUNNING")
    assert jam.field(long, "%T") == "PENDING"


def test_only_a_reservation_that_repeats_may_have_begun_long_ago(cluster):
    start = (datetime.now() - timedelta(hours=3)).isoformat(timespec="seconds")
    words = ["scontrol", "create", "reservation", "ReservationName=day", f"Users={ME}", "Nodes=n1"]
    words += [f"StartTime={start}", "Duration=600"]
    assert cluster.run(*words).returncode
    cluster.out(*words, "Flags=DAILY")
    assert shown(cluster, "day", "State") == "ACTIVE"


def test_a_restart_keeps_the_order_and_the_estimates(jam):
    behind = jam.submit(SLEEP, "-t", "601", "-N2")
    listing = ["squeue", "-h", "--start", "-o", "%i %Y %S"]
    wait_until(lambda: jam.field(behind, "%Y") == "n[1-2]", "it is planned")
    before = jam.out(*listing)
    jam.restart()
    wait_until(lambda: jam.out(*listing) == before, before)
    jam.out("scancel", jam.first)
    jam.wait_state(jam.wide, "RUNNING")


def test_each_waiting_job_has_a_start_and_nodes(jam):
    long = jam.submit(SLEEP, "-t", "601", "-w", "n2")
    end = time_of(jam, jam.first, "%e")
    expected = [
        f"{jam.wide} n[1-2] {end.isoformat()}",
        f"{long} n2 {(end + timedelta(hours=1)).isoformat()}",
    ]
    listing = ["squeue", "-h", "--start", "-o", "%i %Y %S"]
    wait_until(lambda: jam.out(*listing).splitlines() == expected, expected)
    assert "It is expected to start by" in why(jam, long)
    assert jam.out("sinfo", "-h", "-n", "n2", "-o", "%T") == "planned"
    trial = jam.run("sbatch", "--test-only", "-t", "601", "-w", "n1", SLEEP).stderr
    assert f"to start at {(end + timedelta(hours=1)).isoformat()} " in trial


def test_a_job_with_a_least_time_takes_the_gap(jam):
    job = running(jam, "-t", "1000", "--time-min=10")
    spare = time_of(jam, jam.first, "%e") - time_of(jam, job, "%e")
    assert timedelta(0) <= spare <= timedelta(minutes=1)


def test_a_heterogeneous_job_is_planned_whole(cluster):
    first = running(cluster, "-w", "n1", "--exclusive", "-t", "600")
    pair = cluster.submit(SLEEP, "-t", "60", "--exclusive", ":", "-t", "60", "--exclusive")
    long = cluster.submit(SLEEP, "-t", "601")
    short = running(cluster, "-t", "300")
    assert cluster.field(long, "%T") == "PENDING"
    cluster.out("scancel", first, short)
    cluster.wait_state(pair, "RUNNING")


def test_a_job_that_is_over_a_limit_keeps_no_nodes(make_cluster):
    site = make_cluster(
        "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=limits"
    )
    site.out("sacctmgr", "-i", "add", "account", "small,large")
    site.out("sacctmgr", "-i", "add", "user", ME, "account=small,large")
    site.out("sacctmgr", "-i", "modify", "account", "small", "set", "GrpJobs=1")
    running(site, "-A", "small", "-w", "n1", "--exclusive", "-t", "600")
    wide = site.submit(SLEEP, "-A", "small", "-N2", "--exclusive", "-t", "60")
    running(site, "-A", "large", "-t", "601")
    assert site.field(wide, "%r") == "AssocGrpJobsLimit"


def test_a_reservation_outlives_the_controller(cluster):
    reserve(cluster, "mine", "Nodes=n2")
    outside = cluster.submit(SLEEP, "-w", "n2", "-t", "10")
    before = cluster.out("scontrol", "show", "reservation")
    cluster.restart()
    assert cluster.out("scontrol", "show", "reservation") == before
    step = ["srun", "--reservation=mine", "printenv", "SLURMD_NODENAME", "SLURM_JOB_RESERVATION"]
    assert cluster.out(*step).split() == ["n2", "mine"]
    assert cluster.field(outside, "%T") == "PENDING"
    assert "The reservation mine keeps n2 for its own jobs" in why(cluster, outside)
    wait_until(lambda: cluster.run("scontrol", "delete", "ReservationName=mine").returncode == 0)
    cluster.wait_state(outside, "RUNNING")


def test_only_jobs_that_end_before_maintenance_start(cluster):
    reserve(cluster, "works", "Nodes=ALL", "Flags=MAINT", start="now+10hours")
    long = cluster.submit(SLEEP, "-t", "601")
    running(cluster, "-t", "300")
    assert cluster.field(long, "%r") == "ReqNodeNotAvail, Reserved for maintenance"
    assert cluster.field(long, "%S") == shown(cluster, "works", "EndTime")
    advice = re.search(r"scontrol update .* TimeLimit=\S+", why(cluster, long))
    cluster.out(*advice[0].split())
    cluster.wait_state(long, "RUNNING")


def test_why_names_the_component_that_maintenance_keeps_waiting(cluster):
    reserve(cluster, "works", "Nodes=ALL", "Flags=MAINT", start="now+10hours")
    pair = cluster.submit(SLEEP, "-t", "601", ":", "-t", "10")
    assert f"a reservation keeps {pair}+0 waiting" in why(cluster, f"{pair}+1")


def test_a_suspended_job_is_in_a_reservations_way_only_for_the_time_it_has_left(cluster):
    cluster.out("scontrol", "suspend", running(cluster, "-w", "n1", "-t", "300"))
    words = ["StartTime=now+4hours", "Duration=10", "Nodes=n1", f"Users={ME}"]
    assert "busy" in cluster.run("scontrol", "create", "reservation", *words).stderr
    reserve(cluster, "works", "Nodes=ALL", "Flags=MAINT", start="now+10hours")


def test_a_job_starts_when_its_reservation_does(cluster):
    reserve(cluster, "later", "Nodes=n2", start=FAR)
    job = cluster.submit(SLEEP, "--reservation=later", "-t", "10")
    assert cluster.field(job, "%r %S") == f"Reservation {FAR}"
    assert "Its reservation, later, begins at" in why(cluster, job)
    cluster.out("scontrol", "update", "ReservationName=later", "StartTime=now+2", "Duration=600")
    cluster.wait_state(job, "RUNNING")
    assert cluster.field(job, "%N") == "n2"


def test_the_end_of_a_reservation_stops_its_jobs_and_holds_the_rest(cluster):
    reserve(cluster, "brief", "Nodes=n2")
    inside = running(cluster, "--reservation=brief", "--exclusive", "-t", "10")
    behind = cluster.submit(SLEEP, "--reservation=brief", "-t", "10")
    cluster.out("scontrol", "update", "ReservationName=brief", "EndTime=now+1")
    cluster.wait_state(inside, "TIMEOUT")
    assert cluster.field(behind, "%T %r") == "PENDING ReservationDeleted"
    assert "its reservation ended" in why(cluster, behind)
    cluster.out("scontrol", "release", behind)
    cluster.wait_state(behind, "RUNNING")


def test_a_reservation_of_cores_leaves_the_others(cluster):
    reserve(cluster, "part", "Nodes=n1", "CoreCnt=3")
    running(cluster, "-w", "n1")
    outside = cluster.submit(SLEEP, "-w", "n1")
    running(cluster, "--reservation=part", "-c3", "-t", "10")
    assert cluster.field(outside, "%T") == "PENDING"


def test_reserved_licences_are_kept(make_cluster):
    cluster = make_cluster("Licenses=matlab:2")
    reserve(cluster, "seat", "Licenses=matlab:1", "Flags=LICENSE_ONLY")
    running(cluster, "-L", "matlab")
    outside = cluster.submit(SLEEP, "-L", "matlab")
    assert "The reservation seat keeps licences" in why(cluster, outside)
    running(cluster, "-L", "matlab", "--reservation=seat", "-t", "10")
    assert cluster.field(outside, "%T %r") == "PENDING Licenses"


def test_a_reservation_repeats_on_its_days(cluster):
    reserve(cluster, "office", "Nodes=n1", "Flags=WEEKDAY", start=FAR)
    cluster.out("scontrol", "update", "ReservationName=office", "Skip")
    cluster.restart()
    assert shown(cluster, "office", "StartTime") == "2037-03-09T09:00:00"
    words = ["StartTime=2037-03-17T10:00:00", "Duration=10", "Nodes=n1", f"Users={ME}"]
    assert "overlaps" in cluster.run("scontrol", "create", "reservation", *words).stderr


def test_a_node_that_fails_is_replaced(cluster):
    reserve(cluster, "any", "NodeCnt=1")
    cluster.out("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=fan")
    wait_until(lambda: shown(cluster, "any", "Nodes") == "n2", "it has the other node")


def test_a_magnetic_reservation_draws_jobs_in(cluster):
    reserve(cluster, "magnet", "Nodes=n2", "Flags=MAGNETIC")
    assert cluster.field(running(cluster, "-t", "10"), "%N %v") == "n2 magnet"


@pytest.mark.root
def test_a_reservation_is_for_its_groups_and_accounts(make_cluster):
    site = make_cluster("AccountingStorageType=accounting_storage/slurmdbd")
    site.out("sacctmgr", "-i", "add", "account", "dept,other")
    site.out("sacctmgr", "-i", "add", "account", "team", "parent=dept")
    site.out("sacctmgr", "-i", "add", "user", "alice,carol", "account=team,other")
    reserve(site, "lab", "Nodes=n2", "Accounts=dept", users="Groups=physics")
    running(site, "--reservation=lab", "-A", "team", "-t", "10", user="alice")
    listing = ["sacctmgr", "-nP", "show", "reservation", "format=name,nodenames,flags"]
    assert site.out(*listing) == "lab|n2|SPEC_NODES"
    for user, account in ("alice", "other"), ("carol", "team"):
        refused = site.run("sbatch", "--reservation=lab", "-A", account, SLEEP, user=user)
        assert "Access denied to requested reservation" in refused.stderr
    assert site.run("scontrol", "delete", "ReservationName=lab", user="alice").returncode == 1


@pytest.mark.root
def test_a_requeued_job_stays_out_of_a_namesake_of_its_reservation(cluster):
    reserve(cluster, "lab", "Nodes=n2", users="Groups=physics")
    job = cluster.submit("--reservation=lab", "-t", "10", "--wrap", "true", user="alice")
    cluster.wait_state(job, "COMPLETED")
    cluster.restart()
    cluster.out("scontrol", "requeue", job)
    wait_until(lambda: cluster.field(job, "%T") == "COMPLETED", "it has run again")
    cluster.out("scontrol", "delete", "ReservationName=lab")
    reserve(cluster, "lab", "Nodes=n2", users="Users=carol")
    cluster.out("scontrol", "requeue", job)
    assert cluster.field(job, "%T %r") == "PENDING ReservationDeleted"
    assert "was closed to it" in why(cluster, job)
