"""Faults that users report of other schedulers. Where a part of Crane has the very test among its
own, it is named here, so that this file is the whole list. Upgrades are in test_upgrade.py."""

import os
import signal
import subprocess

import pytest

import test_accounting
import test_confine
import test_controller
import test_prologs
from databases import InMariaDB, MariaDB
from harness import PARTITIONS, is_running, wait_until

pytestmark = pytest.mark.root
essential = pytest.mark.essential
confined, make_site = test_confine.confined, test_accounting.make_site

test_a_stalled_controller_makes_one_job = (
    test_controller.test_a_stalled_controller_makes_one_job_of_a_retried_submission
)
test_a_drained_node_leaves_the_reason_resources = (
    test_controller.test_a_drained_node_does_not_change_the_reason
)
test_a_dependency_outlasts_min_job_age = (
    test_controller.test_a_dependency_outlasts_the_memory_of_its_job
)
test_a_restart_beside_a_paused_agent_runs_nothing_twice = (
    test_controller.test_a_restart_while_an_agent_is_paused_runs_nothing_twice
)
test_an_epilog_is_named_and_outlives_the_controller = (
    test_prologs.test_each_script_runs_once_however_a_daemon_is_killed_meanwhile
)
test_a_task_that_is_slow_to_die_is_named_and_its_node_returns = (
    test_prologs.test_a_node_with_an_unkillable_process_returns_by_itself
)


def test_jobs_are_taken_and_run_beside_50_loops_of_squeue(make_cluster):
    """Only a benchmark says how fast."""
    cluster = make_cluster("MaxJobCount=30000\nMessageTimeout=100")
    cluster.out("sh", "-c", "seq 20000 | xargs -P4 -I{} sbatch -Q -H --wrap true", timeout=3000)
    loop = "until [ -e stop ]; do squeue -h | wc -l >>$0 || exit; done"
    loops = [cluster.popen("sh", "-c", loop, f"seen{n}", user="bob") for n in range(50)]
    for n in range(50):
        cluster.wait_file(f"seen{n}")
    for _ in range(10):
        cluster.submit("-W", "--wrap", "true", user="alice")
    cluster.write("stop", "")
    assert [each.wait() for each in loops] == [0] * 50
    counts = [int(count) for n in range(50) for count in cluster.read(f"seen{n}").split()]
    assert min(counts) >= 20000


@essential
def test_sacct_never_misses_a_new_job(cluster):
    test_accounting.caught_up(cluster)
    once = "sacct -nXPo JobID -j $(sbatch --parsable -H --wrap true)"
    script = f"for i in $(seq 200); do {once}; done"
    assert cluster.out("sh", "-ec", script, timeout=600).split() == list(map(str, range(1, 201)))


@essential
def test_sacct_answers_at_a_site_with_no_database(cluster):
    job = cluster.submit("-W", "--wrap", "true")
    wait_until(lambda: cluster.run("sacct", "-nXPo", "State", "-j", job).stdout == "COMPLETED\n")


def test_sacct_names_a_mariadb_that_is_down(make_site):
    with MariaDB() as server:
        cluster = make_site(dbd_conf=InMariaDB(server).conf)
        test_accounting.caught_up(cluster)
        server.kill()
        done = cluster.run("sacct", "-j", cluster.submit("-W", "--wrap", "true"))
        assert done.returncode == 1 and "MariaDB" in done.stderr


@essential
def test_a_setsid_child_ends_with_its_job_without_cgroups(cluster):
    job = cluster.submit("--wrap", "(setsid sh -c 'echo $$ >pid; exec sleep 999' &); sleep 99")
    pid = int(cluster.wait_file("pid"))
    cluster.out("scancel", job)
    cluster.wait_state(job, "CANCELLED")
    assert not is_running(pid)


@essential
def test_an_array_goes_round_a_node_that_cannot_launch(make_cluster):
    cluster = make_cluster()
    (spool,) = cluster.state.glob("nodes/**/n1")
    cluster.kill("n1", signal.SIGTERM)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", spool], check=True)
    try:
        cluster.up()
        script = "#!/bin/sh\necho $SLURMD_NODENAME $SLURM_ARRAY_TASK_ID >>ran\n" + "#\n" * 100000
        cluster.submit("--array=1-20", "--no-requeue", input=script)
        cluster.wait_empty()
        assert sorted(cluster.read("ran").splitlines()) == sorted(f"n2 {n}" for n in range(1, 21))
        assert cluster.out("sinfo", "-hn", "n1", "-o", "%T") == "drained"
    finally:
        cluster.crane("down")
        subprocess.run(["umount", "--lazy", spool], check=True)


@essential
def test_an_output_that_cannot_be_opened_is_explained(cluster):
    job = cluster.submit("-o", "/root/x", "--wrap", "true", user="alice")
    cluster.wait_state(job, "FAILED")
    why = cluster.out("crane", "why", job, user="alice")
    assert "/root/x" in why and "Permission denied" in why


@essential
def test_a_hog_is_out_of_memory_though_its_script_succeeds(confined):
    cluster = confined()
    job = cluster.submit("--mem=100", "--wrap", f"{test_confine.hog(300)}; true", user="alice")
    cluster.wait_state(job, "OUT_OF_MEMORY")


@essential
def test_a_short_peak_is_in_max_rss(cluster):
    job = cluster.submit("-W", "--wrap", test_confine.hog(500))

    def peak():
        return cluster.run("sacct", "-nPo", "MaxRSS", "--units=M", "-j", f"{job}.batch").stdout

    wait_until(lambda: peak().strip())
    assert 500 <= float(peak().strip().rstrip("M")) < 600


@essential
def test_odd_names_are_kept_whole_and_shown_safely(cluster):
    name = "a|b\nc\x1b[2Jé"
    job = cluster.submit("-H", "-J", name, "--wrap", "true")
    test_accounting.caught_up(cluster)
    assert cluster.out("squeue", "-ho", "%j") == "a|b\\nc\\x1b[2Jé"
    assert cluster.out("sacct", "-nPo", "JobName", "-j", job) == "a|b\\nc\\x1b[2Jé"
    assert "\x1b" not in cluster.out("scontrol", "show", "job", job)


@essential
def test_a_job_is_remembered_after_its_partition_is_removed(make_cluster):
    cluster = make_cluster(partitions=f"{PARTITIONS}\nPartitionName=old Nodes=ALL")
    job = cluster.submit("-W", "-p", "old", "--wrap", "true")
    cluster.configure()
    cluster.restart()
    assert cluster.field(job, "%P %T") == "old COMPLETED"


@essential
def test_one_percent_too_much_memory_is_named_with_both_numbers(make_cluster):
    mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    cluster = make_cluster(
        "SlurmdParameters=numa_node_as_socket",  # in place of config_overrides
        nodes=f"NodeName=n1 CPUs=1 RealMemory={mib * 101 // 100}",
    )
    reason = cluster.out("sinfo", "-ho", "%E")
    assert f"reported:{mib} " in reason and f"configured:{mib * 101 // 100}" in reason
