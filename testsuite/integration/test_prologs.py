"""Prologs, epilogs and health checks, through failures and restarts."""

import ctypes
import os
import signal

import pytest

from harness import is_running, wait_until
from site_scripts import node_state, scripted, until, wait_lines, wait_node, wait_why

NOTE = "echo $SLURM_SCRIPT_CONTEXT $SLURM_JOB_ID $SLURMD_NODENAME >>log"
PTRACE_SEIZE = 0x4206
ALL_CHILDREN = 0x40000000


@pytest.mark.parametrize("daemon", ["controller", "n1"])
def test_each_script_runs_once_however_a_daemon_is_killed_meanwhile(make_cluster, daemon):
    cluster = scripted(
        make_cluster, Prolog=f"{NOTE}; {until('begin')}", Epilog=f"{NOTE}; {until('end')}"
    )
    job = cluster.submit("-w", "n1", "--wrap", "echo job >>log; exit 3")
    wait_lines(cluster, "log", 1)
    assert cluster.field(job, "%T %r") == "RUNNING Prolog"
    cluster.restart(daemon)
    wait_why(cluster, job, "waits for the Prolog on n1")
    cluster.write("begin", "")
    wait_lines(cluster, "log", 3)
    cluster.restart(daemon)
    wait_why(cluster, job, "waiting for the Epilog on n1")
    assert node_state(cluster, "n1") == "completing|none"
    cluster.write("end", "")
    cluster.wait_state(job, "FAILED")
    wait_node(cluster, "n1", "idle")
    assert cluster.read("log") == "prolog_slurmd 1 n1\njob\nepilog_slurmd 1 n1\n"
    assert "ExitCode=3:0" in cluster.out("scontrol", "show", "job", job)


def test_an_epilog_that_fails_while_the_controller_is_away_drains_its_node(make_cluster):
    cluster = scripted(make_cluster, Epilog=f"echo $$ >pid; {until('end')}; exit 1")
    job = cluster.submit("-w", "n1", "--wrap", "true")
    epilog = int(cluster.wait_file("pid"))
    cluster.kill()
    cluster.write("end", "")
    wait_until(lambda: not is_running(epilog))
    cluster.up()
    cluster.wait_state(job, "COMPLETED")
    wait_node(cluster, "n1", "drained", "Epilog error")


def test_an_epilog_that_never_ends_is_killed_or_given_up(make_cluster):
    cluster = scripted(make_cluster, Epilog=f"{NOTE}; exec sleep 1000")
    job = cluster.submit("-w", "n1", "--wrap", "true")
    wait_lines(cluster, "log", 1)
    cluster.out("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=hung")
    cluster.wait_state(job, "COMPLETED")

    cluster.conf.write_text(cluster.conf.read_text() + "PrologEpilogTimeout=1\n")
    cluster.out("scontrol", "reconfigure")
    cluster.wait_state(cluster.submit("-w", "n2", "--wrap", "true"), "COMPLETED")
    wait_node(cluster, "n2", "drained", "Epilog error")


def test_a_slow_epilog_keeps_only_its_own_node(make_cluster):
    cluster = scripted(
        make_cluster, Epilog=f"{NOTE}; [ $SLURMD_NODENAME.$SLURM_JOB_ID != n1.1 ] || {until('end')}"
    )
    job = cluster.submit("-N2", "--exclusive", "--wrap", "true")
    other = cluster.submit("--exclusive", "--wrap", f"echo $SLURMD_NODENAME >where; {until('end')}")
    assert cluster.wait_file("where") == "n2\n"
    cluster.restart()
    wait_why(cluster, job, "waiting for the Epilog on n1.")
    assert node_state(cluster, "n2") == "allocated|none"
    cluster.write("end", "")
    cluster.wait_state(f"{job},{other}", "COMPLETED")
    ends = [line.split(maxsplit=1)[1] for line in cluster.read("log").splitlines()]
    assert sorted(ends) == ["1 n1", "1 n2", "2 n2"]


def test_a_long_comment_does_not_keep_the_prolog_from_starting(make_cluster):
    cluster = scripted(make_cluster, Prolog="echo ${#SLURM_JOB_COMMENT} >length")
    cluster.write("job", f"#!/bin/sh\n#SBATCH --comment={'x' * 200_000}\ntrue\n")
    cluster.wait_state(cluster.submit("job"), "COMPLETED")
    assert cluster.read("length") == "16384\n"


def test_the_epilog_runs_although_its_supervisor_was_killed(make_cluster):
    cluster = scripted(make_cluster, Prolog="echo $PPID >supervisor", Epilog=NOTE)
    job = cluster.submit("-w", "n1", "--wrap", f"echo >running; {until('end')}")
    cluster.wait_file("running")
    os.kill(int(cluster.read("supervisor")), signal.SIGKILL)
    cluster.write("end", "")
    cluster.wait_state(job, "COMPLETED")
    assert cluster.read("log") == "epilog_slurmd 1 n1\n"


def test_after_a_failed_prolog_a_job_moves_on_or_fails(make_cluster):
    cluster = scripted(
        make_cluster,
        "SchedulerParameters=nohold_on_prolog_fail",
        Prolog='[ $SLURMD_NODENAME = n2 ] && [ "$SLURM_JOB_COMMENT" != bad ]',
    )
    job = cluster.submit("--wrap", "echo $SLURMD_NODENAME $SLURM_RESTART_COUNT >where")
    cluster.wait_state(job, "COMPLETED")
    assert cluster.read("where") == "n2 1\n"
    wait_node(cluster, "n1", "drained", "Prolog error")

    done = cluster.run("srun", "--comment=bad", "touch", "ran")
    assert done.returncode != 0 and "Prolog exited with status 1" in done.stderr
    cluster.wait_empty()
    assert not (cluster.work / "ran").exists()

    cluster.out("scontrol", "update", "NodeName=n1", "State=RESUME")
    job = cluster.submit("--no-requeue", "-w", "n1", "--wrap", "touch ran")
    cluster.wait_state(job, "FAILED")
    assert "node n1 could not be prepared" in cluster.out("crane", "why", job)


def test_an_allocation_is_prepared_when_it_is_used_or_at_once(make_cluster):
    cluster = scripted(make_cluster, Prolog=NOTE, Epilog="echo $SLURMD_NODENAME >>ends")
    used = "test ! -e log && srun -N1 -w n2 cat log"
    assert cluster.out("salloc", "-N2", "sh", "-c", used) == "prolog_slurmd 1 n2"
    assert sorted(wait_lines(cluster, "ends", 2)) == ["n1", "n2"]

    (cluster.work / "log").unlink()
    cluster.conf.write_text(cluster.conf.read_text() + "PrologFlags=Alloc,Serial\n")
    cluster.out("scontrol", "reconfigure")
    assert cluster.out("salloc", "-N2", "sort", "log") == "prolog_slurmd 2 n1\nprolog_slurmd 2 n2"


def test_a_heterogeneous_job_begins_once_every_component_is_prepared(make_cluster):
    cluster = scripted(make_cluster, Prolog=f"[ $SLURMD_NODENAME = n1 ] || {until('go')}; {NOTE}")
    cluster.write("job", "#!/bin/sh\necho job >>log\n")
    job = cluster.submit("-w", "n1", ":", "-w", "n2", "job")
    wait_lines(cluster, "log", 1)
    cluster.write("go", "")
    cluster.wait_state(job, "COMPLETED")
    assert cluster.read("log") == "prolog_slurmd 1 n1\nprolog_slurmd 2 n2\njob\n"


def test_a_hung_prolog_of_the_controller_delays_only_its_job(make_cluster):
    cluster = scripted(
        make_cluster,
        PrologSlurmctld="""case $SLURM_JOB_NAME.$SLURM_JOB_RESTART_COUNT in
            hung.*) echo $$ >>pids; exec sleep 1000 ;;
            shaky.0) exit 1 ;;
        esac""",
        EpilogSlurmctld="echo $SLURM_JOB_NAME >>ends",
    )
    hung = cluster.submit("-J", "hung", "--wrap", "touch ran")
    wait_lines(cluster, "pids", 1)
    assert cluster.field(hung, "%T") == "CONFIGURING"
    shaky = cluster.submit("-J", "shaky", "--wrap", "echo $SLURM_RESTART_COUNT >restarts")
    cluster.wait_state(shaky, "COMPLETED")
    assert cluster.read("restarts") == "1\n"

    cluster.restart()
    again = int(wait_lines(cluster, "pids", 2)[1])
    cluster.out("scancel", hung)
    cluster.wait_state(hung, "CANCELLED")
    wait_until(lambda: not is_running(again))
    assert cluster.read("ends") == "shaky\nshaky\nhung\n"
    assert not (cluster.work / "ran").exists()


def test_a_reservation_has_its_scripts(make_cluster):
    cluster = scripted(
        make_cluster, ResvProlog="echo begin $1 >>log", ResvEpilog="echo end $1 >>log"
    )
    words = ["ReservationName=r", "StartTime=now", "Duration=60", "Users=root", "Nodes=n1"]
    cluster.out("scontrol", "create", *words)
    wait_lines(cluster, "log", 1)
    shorten = "scontrol", "update", "ReservationName=r", "EndTime=now+2"
    wait_until(lambda: cluster.run(*shorten).returncode == 0 or "end" in cluster.read("log"))
    assert wait_lines(cluster, "log", 2) == ["begin r", "end r"]


def test_health_is_checked_before_a_node_registers_and_then_by_its_state(make_cluster):
    cluster = scripted(
        make_cluster,
        "HealthCheckInterval=1\nHealthCheckNodeState=ALLOC",
        HealthCheckProgram="""echo $SLURMD_NODENAME >>log
            [ $SLURMD_NODENAME = n1 ] || scontrol update NodeName=n2 State=DRAIN Reason=sick""",
    )
    assert node_state(cluster, "n2") == "drained|sick"
    cluster.submit("--exclusive", "--wrap", "sleep 1000")
    checks = wait_lines(cluster, "log", 4)
    assert sorted(checks[:2]) == ["n1", "n2"] and set(checks[2:]) == {"n1"}


@pytest.mark.root
@pytest.mark.parametrize("launcher", ["", "srun"])
def test_a_node_with_an_unkillable_process_returns_by_itself(make_cluster, launcher):
    cluster = scripted(
        make_cluster,
        "UnkillableStepTimeout=1\nKillWait=0",
        UnkillableStepProgram="echo $SLURM_JOB_ID $SLURM_STEP_ID >>stuck",
    )
    job = cluster.submit("-w", "n1", "--wrap", f"{launcher} sh -c 'echo $$ >pid; exec sleep 1000'")
    pid = int(cluster.wait_file("pid"))
    # Nobody else can reap a process until its tracer has.
    assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, pid, None, None) == 0
    try:
        cluster.out("scancel", job)
        wait_node(cluster, "n1", "draining", "Kill task failed")
        assert wait_lines(cluster, "stuck", 1) == [f"{job} {0 if launcher else 0xFFFFFFFB}"]
        cluster.restart()
        wait_why(cluster, job, "processes on n1 that SIGKILL has not ended")
    finally:
        os.kill(pid, signal.SIGKILL)
        while os.WIFSTOPPED(os.waitpid(pid, ALL_CHILDREN)[1]):
            pass
    cluster.wait_state(job, "CANCELLED")
    wait_node(cluster, "n1", "idle")
