"""crane events."""

import json
import signal

import pytest
from harness import ME, wait_until


def since(cluster, cursor, *options, **more):
    """The events after the cursor, and the cursor after them."""
    start = ["--cursor", cursor] if cursor else []
    text = cluster.out("crane", "events", "--json", "--once", *start, *options, **more)
    *events, last = map(json.loads, text.splitlines())
    assert last["type"] == "bookmark"
    return [event for event in events if event["type"] != "bookmark"], last["cursor"]


def now(cluster):
    events, cursor = since(cluster, None)
    assert not events
    return cursor


def brief(events):
    things = [event.get("job") or event.get("node") or {} for event in events]
    return [(e["type"], t.get("tasks"), t.get("state")) for e, t in zip(events, things)]


def next_event(follower):
    while (event := json.loads(follower.stdout.readline()))["type"] == "bookmark":
        pass
    return event


def test_a_follower_sees_a_life_whole_across_a_restart(cluster):
    follower = cluster.popen("crane", "events", "--json", "--only", "jobs")
    start = json.loads(follower.stdout.readline())["cursor"]
    name = 'a "b"\n\x1b[2J é'
    job = cluster.submit("-H", "-J", name, "--wrap", "until [ -e go ]; do sleep .1; done; exit 3")
    seen = [next_event(follower)]
    cluster.out("scontrol", "update", f"job={job}", "comment=x")
    assert cluster.crane("down").returncode == 0
    cluster.up()
    cluster.out("scontrol", "release", job)
    cluster.wait_state(job, "RUNNING")
    cluster.write("go", "")
    while seen[-1]["type"] != "job.ended":
        seen.append(next_event(follower))
    assert [event["type"] for event in seen] == [
        "job.submitted",
        "job.changed",
        "job.released",
        "job.started",
        "job.ended",
    ]
    assert seen[0]["job"]["held"] and seen[0]["job"]["name"] == name
    expected = {"id": int(job), "user": ME, "state": "FAILED", "nodes": "n1", "exit_code": 3}
    assert expected.items() <= seen[-1]["job"].items()

    cluster.restart()
    assert since(cluster, start, "--only", "jobs")[0] == seen
    assert since(cluster, seen[2]["cursor"], "--jobs", job)[0] == seen[3:]
    text = cluster.out("crane", "events", "--once", "--cursor", start, "--user", ME)
    assert len(text.splitlines()) == 5 and "\x1b" not in text
    assert text.endswith("nodes=n1 exit=3:0 reason=NonZeroExitCode")


def test_arrays_nodes_and_a_cursor_file(cluster):
    cursor = now(cluster)
    cluster.write("place", f"\ufeff {cursor.upper()}\r\n\r\n")
    job = cluster.submit("-H", "--array", "1-5", "--wrap", "true")
    cluster.out("scancel", f"{job}_[2-3]")
    cluster.out("scancel", job)
    cluster.out("scontrol", "update", "node=n2", "state=drain", "reason=bad fan")
    cluster.out("scontrol", "update", "node=n2", "state=resume")
    cluster.out("scontrol", "update", "partition=batch", "state=down")
    events, _ = since(cluster, None, "--cursor-file", "place")
    assert brief(events) == [
        ("job.submitted", "1-5", "PENDING"),
        ("job.ended", "2-3", "CANCELLED"),
        ("job.ended", "1,4-5", "CANCELLED"),
        ("node.changed", None, "DRAIN"),
        ("node.changed", None, "UP"),
        ("cluster.changed", None, None),
    ]
    assert events[3]["node"] == {"name": "n2", "state": "DRAIN", "reason": "bad fan"}
    assert since(cluster, None, "--cursor-file", "place")[0] == []
    assert since(cluster, cursor, "--only", "nodes")[0] == events[3:]
    assert since(cluster, cursor, "--jobs", "999")[0] == []

    cluster.write("notes", "precious\n")
    for options, status, words in [
        (["--cursor", "abc"], 2, "hexadecimal"),
        (["--cursor", ""], 2, "empty"),
        (["--cursor", "0" * 30], 3, "another cluster"),
        (["--cursor", cursor[:8] + "f" * 22], 3, "expired"),
        (["--cursor", events[0]["cursor"][:20] + "0" * 10], 3, "expired"),
        (["--cursor-file", "notes"], 1, "notes holds no cursor"),
        (["--cursor-file", "."], 2, "not a plain file"),
        (["--jobs", "7_1"], 2, "whole jobs"),
        (["--jobs", ",".join(map(str, range(1, 300)))], 1, "at most 256"),
    ]:
        done = cluster.run("crane", "events", "--once", *options)
        assert (done.returncode, done.stdout) == (status, "") and words in done.stderr, options
    assert cluster.read("notes") == "precious\n"


def test_a_stopped_reader_holds_nothing_up_and_a_lost_cursor_says_so(make_cluster):
    cluster = make_cluster(files={"crane.conf": "SnapshotAfter=4K\n"})
    follower = cluster.popen("crane", "events", "--json", "--only", "jobs")
    old = json.loads(follower.stdout.readline())["cursor"]
    follower.send_signal(signal.SIGSTOP)
    jobs = []

    def has_snapshot_after_a_job():
        jobs.append(int(cluster.submit("-H", "--comment", "x" * 1000, "--wrap", "true")))
        names = [path.name.split("-")[1] for path in cluster.state.glob("**/snapshot-*")]
        return any(int(name) > int(old[8:20], 16) for name in names if name.isdigit())

    wait_until(has_snapshot_after_a_job)
    follower.send_signal(signal.SIGCONT)
    assert [next_event(follower)["job"]["id"] for _ in jobs] == jobs
    cluster.restart()
    done = cluster.run("crane", "events", "--json", "--cursor", old)
    assert done.returncode == 3 and "expired" in done.stderr
    assert json.loads(done.stdout) == {"type": "expired", "cursor": old}


@pytest.mark.root
def test_private_data_is_kept(make_cluster):
    cluster = make_cluster("PrivateData=jobs,nodes")
    cluster.out("sacctmgr", "-i", "add", "account", "lab")
    cluster.out("sacctmgr", "-i", "add", "user", "alice,carol", "account=lab")
    cluster.out("sacctmgr", "-i", "add", "coordinator", "account=lab", "names=carol")
    cursor = now(cluster)
    for user in "alice", "bob":
        cluster.submit("-H", "-J", user, "--wrap", "true", user=user)
    cluster.out("scontrol", "update", "node=n2", "state=drain", "reason=x")

    def names(user):
        events, _ = since(cluster, cursor, user=user)
        return [(event.get("job") or event["node"])["name"] for event in events]

    assert names("root") == ["alice", "bob", "n2"]
    assert names("alice") == names("carol") == ["alice"]
    assert names("bob") == ["bob"]
    assert names("dave") == []
