"""Two controllers, on a shared directory and on etcd."""

import base64
import json
import shutil
import signal

import pytest

from harness import is_running
from twins import PATIENCE_S, USER, patiently

pytestmark = pytest.mark.root

WAIT = "echo started >>{0}; until [ -e go ]; do sleep 0.1; done"
BOTH_UP = "Slurmctld(primary) at head1 is UP\nSlurmctld(backup) at head2 is UP"


def held_job(twins, *options):
    return twins.desk.submit("-H", *options, "--wrap", "echo $SLURM_JOB_ID")


def queue(twins):
    return twins.desk.out("squeue", "-h", "-S", "i", "-o", "%i").split()


def run_to_its_end(twins, job):
    twins.desk.out("scontrol", "release", job)
    twins.desk.wait_state(job, "COMPLETED")


@pytest.mark.essential
def test_the_backup_carries_on_and_the_primary_takes_the_lead_back(make_twins, mode):
    programs = "SlurmctldPrimaryOnProg=work/on\nSlurmctldPrimaryOffProg=work/off"
    twins = make_twins(mode, programs, "FailoverAfter=60", tls=mode == "etcd", start=False)
    for name in "on", "off":
        twins.write(name, f"#!/bin/sh\necho {name} >>{twins.work}/$(hostname)\n", 0o755)
    twins.start_etcd()
    twins.start_daemons()
    (head1, head2), desk = twins.heads, twins.desk
    assert desk.out("scontrol", "ping") == BOTH_UP
    waiter = desk.popen("sbatch", "--wait", "--wrap", WAIT.format("runs") + "; exit 7")
    twins.wait_file("runs")
    held = held_job(twins)
    desk.out("scontrol", "update", "PartitionName=batch", "MaxTime=77")

    desk.out("scontrol", "shutdown", "controller")
    patiently(lambda: not twins.runs_controller(head1), "the primary has stopped")
    twins.wait_leader(head2)
    assert desk.out("scontrol", "ping") == BOTH_UP.replace("UP", "DOWN", 1)
    pings = json.loads(desk.out("scontrol", "--json", "ping"))["pings"]
    assert [ping["responding"] for ping in pings] == [False, True]
    assert desk.out("sinfo", "-ho", "%l") == "1:17:00"
    run_to_its_end(twins, held)
    assert head1.out("srun", "-N2", "echo", "step") == "step\nstep"
    twins.write("go", "")
    waiter.communicate(timeout=PATIENCE_S)
    assert waiter.returncode == 7 and twins.read("runs") == "started\n"
    assert [state for state, in twins.history("State")] == ["FAILED", "COMPLETED", "COMPLETED"]

    head1.out("cranectld")
    twins.wait_leader(head1)
    twins.wait_standby(head2)
    patiently(lambda: twins.read("head2") == "on\noff\n", "the backup has run both programs")
    refused = desk.run("scontrol", "takeover", user="alice")
    assert refused.returncode == 1 and "slurm_takeover error" in refused.stderr
    desk.out("scontrol", "takeover", timeout=PATIENCE_S)
    assert "head2" in head2.out("lsid")

    twins.wait_standby(head1)
    pids = [twins.pid(head, "cranectld") for head in twins.heads]
    desk.out("scontrol", "shutdown")
    patiently(lambda: not any(map(is_running, pids)), "both controllers have stopped")


def test_events_and_their_cursors_outlast_the_leader(make_twins, mode):
    twins = make_twins(mode)
    follower = twins.desk.popen("crane", "events", "--json", "--only", "jobs")
    start = json.loads(follower.stdout.readline())["cursor"]
    jobs = [held_job(twins)]
    twins.kill(twins.heads[0])
    twins.wait_leader(twins.heads[1])
    jobs.append(held_job(twins))
    lines = (line for line in follower.stdout if "bookmark" not in line)
    seen = [next(lines) for _ in jobs]
    assert [str(json.loads(line)["job"]["id"]) for line in seen] == jobs
    again = twins.desk.out("crane", "events", "--json", "--once", "--only=jobs", "-c", start)
    assert again.splitlines(keepends=True)[:-1] == seen


@pytest.mark.essential
def test_a_deposed_leader_cannot_commit_to_etcd(make_twins):
    """Its lease is long, so only the fence stops it. ctld/test/fence.c has the shared directory."""
    twins = make_twins("etcd", own_conf="FailoverAfter=3600")
    head1, head2 = twins.heads
    alone = twins.write("slurm.conf", f"ClusterName=test\nSlurmctldHost=head1\nSlurmUser={USER}\n")
    twins.wait_standby(head2)
    with twins.cut_off(head1, *twins.members):
        stale = head1.popen("sbatch", "-J", "stale", "--wrap", "true", env={"SLURM_CONF": alone})
        twins.wait_log(head1, "job 1 was submitted")
        key = base64.b64encode(b"/crane/test/leader").decode()
        patiently(lambda: twins.ask_etcd("kv/deleterange", key=key), "etcd answers")
        twins.wait_log(head2, "head2 leads")
    twins.wait_log(head1, "head1 no longer leads")
    twins.wait_standby(head1)
    stale.kill()
    assert stale.communicate()[0] == ""
    twins.desk.wait_state(twins.desk.submit("-J", "fresh", "--wrap", "true"), "COMPLETED")
    assert twins.history("JobID", "JobName") == [("1", "fresh")]


def test_an_agent_refuses_a_leader_of_an_earlier_epoch(make_twins):
    """The controllers' directories are not really shared, so nothing else could stop this one."""
    twins = make_twins("shared", start=False)
    (head1, head2), (n1, _) = twins.heads, twins.nodes
    head2.out("mount", "--bind", head2.home / "state", twins.state)
    head1.out("cranectld")
    head2.out("cranectld")
    twins.wait_log(head2, "is it shared?")
    twins.kill(head2)
    job = held_job(twins, "-w", "n1")
    with twins.paused(head1):
        head2.out("cp", "-a", f"/proc/{head1.holder.pid}/root{twins.state}/crane", twins.state)
        head2.out("cranectld")
        n1.out("craned")
        twins.wait_log(n1, "is connected", "craned")
        twins.kill(head2)
    head1.out("scontrol", "release", job)
    twins.wait_log(n1, "it has been deposed", "craned")
    patiently(lambda: twins.log(head1).count("n1 has registered") > 2, "it has tried again")
    assert not (twins.work / f"slurm-{job}.out").exists()


def test_a_controller_without_the_mount_begins_no_journal_when_the_leader_goes(make_twins):
    twins = make_twins("shared", own_conf="FailoverAfter=60")
    head1, head2 = twins.heads
    job = held_job(twins)
    twins.kill(head1, signum=signal.SIGTERM)
    twins.wait_leader(head2)
    head1.out("mount", "--bind", head1.home / "state", twins.state)
    head1.out("cranectld")
    twins.wait_log(head1, "is it shared?")
    twins.kill(head2)
    twins.wait_log(head1, "no sign of the controller that was leading")
    head2.out("cranectld")
    assert queue(twins) == [job] and not list(twins.journal(head1).glob("journal-*"))


def test_a_leader_that_is_cut_off_yields_though_it_has_the_directory(make_twins):
    twins = make_twins("shared")
    head1, head2 = twins.heads
    job = twins.desk.submit("--wrap", WAIT.format("runs"))
    twins.wait_file("runs")
    with twins.cut_off(head1):
        twins.wait_leader(head2)
        twins.write("go", "")
        twins.desk.wait_state(job, "COMPLETED")
    assert twins.read("runs") == "started\n"


@pytest.mark.parametrize("effect", ["error=EIO", "delay_enter=600s"])
def test_a_leader_whose_disk_fails_or_hangs_is_replaced(make_twins, mode, effect):
    twins = make_twins(mode, "SlurmctldTimeout=4")
    head1, head2 = twins.heads
    twins.wait_standby(head2)
    with twins.bad_disk(head1, effect):
        job = twins.desk.submit("--wrap", "echo ran >>runs")
        twins.desk.wait_state(job, "COMPLETED")
        assert twins.leader() is head2
    assert twins.history("JobID") == [(job,)] and twins.read("runs") == "ran\n"


def test_a_command_leaves_a_leader_that_stops_during_its_handshake(make_twins):
    """The leader waits for its munged, which holds the handshake open until it too is stopped."""
    twins = make_twins("shared")
    head1, _ = twins.heads
    twins.wait_standby(twins.heads[1])
    munged = int(head1.path("/run/munge/munged.pid").read_text())
    with twins.paused_process(munged):
        command = twins.desk.popen("lsid")
        connections = ["ss", "-Htn", "state", "established", "dst", head1.address]
        patiently(lambda: command.poll() is not None or twins.desk.out(*connections), "it connects")
        with twins.paused(head1):
            assert "head2" in command.communicate(timeout=PATIENCE_S)[0]


def test_three_controllers(make_twins, mode):
    twins = make_twins(mode, heads=3)
    head1, head2, head3 = twins.heads
    jobs = [held_job(twins)]
    twins.desk.out("scontrol", "takeover", "2", timeout=PATIENCE_S)
    assert twins.leader() is head3
    assert "index (3)" in twins.desk.run("scontrol", "takeover", "3").stderr
    for head in head3, head1:
        jobs.append(held_job(twins))
        twins.kill(head)
    twins.wait_leader(head2)
    run_to_its_end(twins, jobs.pop())
    assert queue(twins) == jobs


def test_the_old_keys_name_a_backup_and_crane_up_starts_it(make_twins):
    twins = make_twins("shared", start=False)
    head1, head2 = twins.heads
    conf = ["--conf", twins.dir / "slurm.conf"]
    twins.configure(hosts=f"ControlMachine=head1\nControlAddr={head1.address}")
    head1.out("crane", "up", *conf)
    job = held_job(twins)
    twins.configure(
        hosts=f"ControlMachine=head1\nControlAddr={head1.address}\n"
        f"BackupController=head2\nBackupAddr={head2.address}"
    )
    assert "restart that one first" in head2.run("cranectld").stderr
    assert "none of the cluster's controllers" in twins.desk.run("cranectld").stderr
    twins.kill(head1, signum=signal.SIGTERM)
    head1.out("crane", "up", *conf)
    head2.out("crane", "up", *conf)
    twins.wait_standby(head2)
    assert head1.out("crane", "down", *conf) == "Cluster test is down on this machine."
    twins.wait_leader(head2)
    assert queue(twins) == [job]
    rest = ["curl", "-sf", "--unix-socket", "/run/crane/test/rest.sock"]
    pings = json.loads(head2.out(*rest, "http://localhost/slurm/v0.0.42/ping"))["pings"]
    assert [(ping["hostname"], ping["pinged"]) for ping in pings] == [
        ("head1", "DOWN"),
        ("head2", "UP"),
    ]


def large_job(twins, number):
    """Its script is larger than one request to etcd may be."""
    script = twins.write("large.sh", "#!/bin/sh\n" + f"# {number:061}\n" * 32768 + "wc -c <$0\n")
    return twins.desk.submit("-H", script), script.stat().st_size


def test_etcd_stays_within_its_quota_and_a_standby_that_is_behind_copies_the_files(make_twins):
    settings = "FailoverAfter=2\nEtcdTail=1M\nSnapshotAfter=1M"
    twins = make_twins("etcd", own_conf=settings, start=False)
    twins.etcd_options = [f"--quota-backend-bytes={16 << 20}"]
    twins.start_etcd()
    twins.start_daemons()
    head1, head2 = twins.heads
    twins.kill(head2)
    first = held_job(twins)
    for number in range(10):
        job, size = large_job(twins, number)
        if number < 9:
            twins.desk.out("scancel", job)
        twins.desk.out("scontrol", "update", f"JobId={first}", f"Comment={number}")
        patiently(lambda: log_pieces(twins) < 3, "etcd's log is trimmed")
    twins.wait_log(head1, "head2 is too far behind")
    head2.out("cranectld")
    twins.wait_log(head2, "files of the journal from the leader")
    twins.wait_standby(head2)
    later, later_size = large_job(twins, 10)
    twins.kill(head1)
    twins.wait_leader(head2)
    for one, expected in (job, size), (later, later_size):
        run_to_its_end(twins, one)
        assert int(twins.read(f"slurm-{one}.out")) == expected

    shutil.rmtree(twins.journal(head1))
    head1.out("cranectld")
    twins.wait_leader(head1)
    assert queue(twins) == [first]
    assert len(twins.history("JobID", jobs=range(1, 20))) == 12


def log_pieces(twins):
    return int(twins.etcd_keys("kv/range", "log/", count_only=True).get("count", 0))


def mark(twins, key):
    """A place in etcd's log, as text that sorts."""
    name = base64.b64encode(f"/crane/test/{key}".encode()).decode()
    answer = patiently(lambda: twins.ask_etcd("kv/range", key=name), "etcd answers")
    return b"".join(base64.b64decode(entry["value"]) for entry in answer.get("kvs", []))


def test_etcd_keeps_its_log_for_a_controller_that_has_led(make_twins):
    twins = make_twins("etcd", own_conf="FailoverAfter=60")
    head1, head2 = twins.heads
    as_standby = patiently(lambda: mark(twins, "copy/head2"), "the backup has reported")
    twins.desk.out("scontrol", "takeover", timeout=PATIENCE_S)
    jobs = []
    patiently(
        lambda: jobs.append(held_job(twins)) or len(jobs) > 9 and mark(twins, "floor") > as_standby,
        "the log is trimmed",
    )
    twins.kill(head2, signum=signal.SIGTERM)
    twins.wait_leader(head1)
    jobs.append(held_job(twins))
    twins.kill(head1, signum=signal.SIGTERM)
    assert mark(twins, "copy/head2") >= mark(twins, "floor")
    head2.out("cranectld")
    assert queue(twins) == jobs


def test_without_a_majority_of_etcd_nothing_is_acknowledged_and_then_all_resumes(make_twins):
    twins = make_twins("etcd")
    first = held_job(twins)
    for member in twins.members[:2]:
        twins.kill_member(member)
    waiting = twins.desk.popen("sbatch", "--parsable", "-H", "--wrap", "true")
    twins.wait_log(twins.heads[0], "no longer leads")
    assert waiting.poll() is None
    for member in twins.members[:2]:
        twins.start_member(member)
    second = waiting.communicate(timeout=PATIENCE_S)[0].strip()
    assert queue(twins) == [first, second]


def test_an_etcd_that_is_full_refuses_submissions_until_it_is_not(make_twins):
    twins = make_twins("etcd")
    member = twins.ask_etcd("maintenance/status")["header"]["member_id"]
    alarm = {"memberID": member, "alarm": "NOSPACE"}
    assert twins.ask_etcd("maintenance/alarm", action="ACTIVATE", **alarm)
    waiting = twins.desk.popen("sbatch", "--parsable", "-H", "--wrap", "true")
    twins.wait_log(twins.heads[0], "database space exceeded")
    twins.wait_log(twins.heads[0], "Submissions are refused")
    assert "No space left" in twins.desk.run("sbatch", "--wrap", "true").stderr
    assert twins.ask_etcd("maintenance/alarm", action="DEACTIVATE", **alarm)
    assert [waiting.communicate(timeout=PATIENCE_S)[0].strip()] == queue(twins)
    assert "no longer leads" not in twins.log(twins.heads[0])


def test_a_journal_moves_to_etcd_and_is_never_overwritten_by_another(make_twins):
    twins = make_twins("etcd", start=False)
    head1, head2 = twins.heads
    twins.start_etcd()
    members, twins.members = twins.members, []
    twins.configure(hosts=f"SlurmctldHost=head1({head1.address})")
    head1.out("cranectld")
    job = held_job(twins)
    twins.kill(head1)
    twins.members = members
    twins.configure()
    twins.start_daemons()
    twins.wait_standby(head2)
    twins.kill(head1)
    twins.wait_leader(head2)
    assert queue(twins) == [job]

    (twins.journal(head1) / "etcd-origin").unlink()
    assert "hold different journals" in head1.run("cranectld").stderr
    twins.kill(head2)
    twins.etcd_keys("kv/deleterange", "")
    assert "etcd has lost this cluster's journal" in head2.run("cranectld").stderr
    head1.out("cranectld")
    assert queue(twins) == [job]


def test_etcd_is_not_used_without_proof_in_both_directions(make_twins):
    twins = make_twins("etcd", tls=True, start=False)
    twins.start_etcd()
    head1 = twins.heads[0]
    conf = twins.dir / "crane.conf"
    good = conf.read_text()
    for text, complaint in [
        (good.replace("EtcdCAFile=ca.pem\n", ""), "SSL certificate problem"),
        (good.replace("EtcdCertificate", "#").replace("EtcdPrivateKey", "#"), "etcd at https"),
    ]:
        conf.write_text(text)
        head1.out("cranectld")
        twins.wait_log(head1, complaint)
        twins.kill(head1, signum=signal.SIGTERM)
        assert " leads" not in twins.log(head1)
        (head1.home / "cranectld.log").unlink()
    conf.write_text(good)
    (twins.dir / "crane.key").chmod(0o644)
    assert "crane.key" in head1.run("cranectld").stderr
