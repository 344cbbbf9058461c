"""crane journal: showing, verifying and repairing the controller's files."""

import json

import pytest

from harness import wait_until
from test_backup import history
from test_durability import hold_jobs, segments, snapshots

essential = pytest.mark.essential


def journal(cluster, *words):
    return cluster.run("crane", "journal", *words, "--conf", cluster.conf, "--dir", cluster.state)


def submitted_in(text):
    entries = (json.loads(line)["what"] for line in text.splitlines())
    return [str(what["job"]["id"]) for what in entries if "job" in what]


def queue(cluster):
    return cluster.out("squeue", "-hSi", "-o%i").split()


def spoil(path, old, new):
    intact = path.read_bytes()
    assert old in intact
    path.write_bytes(intact.replace(old, new))


def files_of(cluster):
    return {path: path.read_bytes() for path in segments(cluster) + snapshots(cluster)}


@essential
def test_show_gives_each_record_and_no_secret(cluster):
    name = "two\nlines\x1b[31m"
    job = cluster.submit("-H", "-J", name, "--wrap", "echo classified", env={"KEY": "classified"})
    shown = journal(cluster, "show").stdout
    entries = [json.loads(line) for line in shown.splitlines()]
    assert [entry["record"] for entry in entries] == list(range(1, len(entries) + 1))
    assert submitted_in(shown) == [job] and "classified" not in shown and "\x1b" not in shown
    assert {"grant_key": "(32 bytes)"} in [entry["what"] for entry in entries]
    later = journal(cluster, "show", "--after", "2").stdout
    assert json.loads(later.splitlines()[0])["record"] == 3


@essential
def test_repair_keeps_what_is_before_the_damage(cluster):
    running = cluster.submit("--wrap", "until [ -e go ]; do sleep 0.1; done")
    cluster.wait_state(running, "RUNNING")
    jobs = hold_jobs(cluster, 4)
    assert len(history(cluster)) == 5
    for verb in "verify", "repair":
        assert "is running" in journal(cluster, verb).stderr
    cluster.crane("down")
    assert "sound: cluster test, with 5 jobs" in journal(cluster, "verify").stdout
    assert "needs no repair" in journal(cluster, "repair").stdout

    spoil(segments(cluster)[-1], b"echo 2", b"echo 7")
    damaged = files_of(cluster)
    for verb in "verify", "show", "repair":
        done = journal(cluster, verb)
        assert done.returncode == 1 and "at offset" in done.stdout + done.stderr
    assert files_of(cluster) == damaged

    advice = journal(cluster, "repair", "--force").stdout.splitlines()[-1].split()
    assert submitted_in(cluster.run(*advice).stdout) == jobs[3:]
    assert journal(cluster, "verify").returncode == 0
    cluster.up()
    assert queue(cluster) == [running, *jobs[:2]]
    assert "echo 1" in cluster.out("scontrol", "write", "batch_script", jobs[1], "-")
    fresh = cluster.submit("-W", "--wrap", "touch go")
    assert int(fresh) > int(jobs[-1])
    cluster.wait_state(running, "COMPLETED")
    states = ["COMPLETED", "PENDING", "PENDING", "FAILED", "FAILED", "COMPLETED"]
    assert [row.split("|")[1] for row in history(cluster)] == states
    assert "the journal was cut" in (cluster.state / "controller/audit.log").read_text()


def test_a_torn_tail_needs_no_repair(cluster):
    hold_jobs(cluster, 1)
    cluster.kill()
    segment = segments(cluster)[-1]
    segment.write_bytes(segment.read_bytes() + b"GRP1 and no more")
    done = journal(cluster, "verify")
    assert done.returncode == 0 and "then an incomplete group" in done.stdout
    assert "needs no repair" in journal(cluster, "repair").stdout


def test_damage_past_a_files_records_is_repaired_without_loss(make_cluster):
    """Only the last file may end in rubbish. A crash before a snapshot leaves two."""
    cluster = make_cluster(files={"crane.conf": "SnapshotAfter=64K\n"})
    (first,) = segments(cluster)
    with open(first, "rb") as kept:
        jobs = [cluster.submit("-H", input="#!/bin/sh\n" + "#\n" * 40000), *hold_jobs(cluster, 3)]
        wait_until(lambda: snapshots(cluster), "a snapshot")
        cluster.crane("down")
        first.write_bytes(kept.read() + b"rubbish")
    snapshots(cluster)[0].unlink()
    assert journal(cluster, "verify").returncode == 1
    assert journal(cluster, "repair").returncode == 1
    assert journal(cluster, "repair", "--force").returncode == 0
    cluster.up()
    assert queue(cluster) == jobs


def test_a_damaged_snapshot_is_past_repair(make_cluster):
    cluster = make_cluster(files={"crane.conf": "SnapshotAfter=8K\n"})
    jobs = []
    wait_until(lambda: jobs.extend(hold_jobs(cluster, 3)) or snapshots(cluster), "a snapshot")
    cluster.crane("down")
    assert submitted_in(journal(cluster, "show").stdout) == jobs
    spoil(snapshots(cluster)[-1], b"batch", b"botch")
    damaged = files_of(cluster)
    done = journal(cluster, "repair", "--force")
    assert done.returncode == 1 and "cannot be repaired" in done.stderr
    assert str(snapshots(cluster)[-1]) in done.stderr and files_of(cluster) == damaged


@pytest.mark.parametrize(
    "words, status, cause",
    [
        (["mend"], 2, "usage"),
        (["verify", "--force"], 2, "only for repair"),
        (["repair", "."], 2, "only for show and verify"),
        (["show", "--after", "x", "."], 2, "a record's number"),
        (["show", "."], 1, "holds no journal"),
        (["verify", "absent"], 1, "absent"),
    ],
)
def test_misuse_is_named(shell, words, status, cause):
    done = shell.run("crane", "journal", *words)
    assert done.returncode == status and cause in done.stderr
