"""scrontab and strigger."""

import os
import pty
import signal

from harness import wait_until

CRON = "ScronParameters=enable"
TABLE = "NAME = 'a b'\n#SCRON -J kept\n0 0 29 feb * echo $NAME\n"
NOTE = '#!/bin/sh\necho "$*" >>{work}/noted\n'


def script_of(cluster):
    job = cluster.out("squeue", "-h", "-o%i")
    return cluster.out("scontrol", "write", "batch_script", job, "-")


def test_a_crontab_as_people_save_it_gives_the_same_job(make_cluster):
    cluster = make_cluster(CRON)
    cluster.out("scrontab", input=TABLE)
    clean = script_of(cluster)
    assert clean.endswith("\necho a b")
    for text in ("\ufeff" + TABLE.replace("\n", "\r\n"), TABLE.replace("\n", " \n\n\t")[:-4]):
        cluster.out("scrontab", input=text)
        assert script_of(cluster) == clean
    refused = cluster.run("scrontab", input=TABLE + "0 24 * * * late\n")
    assert refused.stderr == "scrontab: error: line 4: the hour is not valid\n"
    assert script_of(cluster) == clean


def test_an_edit_that_is_refused_can_be_mended(make_cluster):
    cluster = make_cluster(CRON)
    editor = """grep -q BAD "$1" && sed -i 's/#BAD: 99/0/' "$1" || echo '99 0 29 2 * job' >>"$1" """
    path = cluster.write("editor", f"#!/bin/sh\n{editor}\n", 0o755)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    edit = cluster.popen("scrontab", "-e", env={"EDITOR": str(path)}, stdin=terminal)
    assert edit.wait() == 0
    os.close(keyboard)
    os.close(terminal)
    assert cluster.out("scrontab", "-l").endswith("\n0 0 29 2 * job")


def test_crontabs_and_triggers_outlive_the_controller_and_its_snapshots(make_cluster):
    cluster = make_cluster(CRON, files={"crane.conf": "SnapshotAfter=1\n"})
    note = cluster.write("note", NOTE.format(work=cluster.work), 0o755)
    cluster.out("scrontab", input=TABLE)
    job = cluster.submit("-H", "--wrap", "true")
    cluster.out("strigger", "--set", "--fini", "-j", job, "-p", f"{note} ended")
    cluster.out("strigger", "--set", "-A", "-p", note)
    listed = cluster.out("strigger", "--get", "-j", job)
    before = cluster.log().count("wrote the snapshot")

    def has_snapshot():
        cluster.submit("-H", "-J", "filler", "--comment", "x" * 20000, "--wrap", "true")
        return cluster.log().count("wrote the snapshot") > before + 1

    wait_until(has_snapshot)
    cluster.restart()
    assert cluster.wait_file("noted") == "primary_slurmctld_resumed_operation\n"
    assert cluster.out("strigger", "--get") == listed
    cluster.out("scancel", "-n", "kept")
    assert cluster.out("scrontab", "-l").count("#DISABLED: ") == 2
    cluster.out("scontrol", "release", job)
    wait_until(lambda: cluster.read("noted").endswith(f"ended {job}\n"))
    assert cluster.out("strigger", "--get") == ""


def test_triggers_follow_nodes_time_limits_and_accounting(cluster):
    note = cluster.write("note", NOTE.format(work=cluster.work), 0o755)
    job = cluster.submit("-w", "n1", "-t", "10", "--wrap", "until [ -e go ]; do sleep 0.1; done")
    cluster.wait_state(job, "RUNNING")
    cluster.out("scontrol", "update", "node=n1", "state=drain", "reason=test")
    cluster.out("sacct")
    cluster.write("noted", "")
    for event in (["--drained"], ["--idle", "-nn2"], ["--time", "-o-600", "-j", job], ["-g"]):
        cluster.out("strigger", "--set", *event, "-p", f"{note} {event[0]}")

    def await_notes(*notes):
        wait_until(lambda: sorted(cluster.read("noted").splitlines()) == sorted(notes))

    await_notes("--idle n2", f"--time {job}")
    cluster.write("noted", "")
    cluster.write("go", "")
    for pid, program in cluster.programs().items():
        if program == "cranedbd":
            os.kill(pid, signal.SIGTERM)
    await_notes("--drained n1", "-g primary_slurmdbd_failure")
