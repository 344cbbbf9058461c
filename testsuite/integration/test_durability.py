"""What the controller has acknowledged outlasts crashes, torn writes and a full disk."""

import random
import re
import signal
import subprocess
import threading
import time

import pytest

from harness import CONTROLLER, wait_until


def segments(cluster):
    return sorted(cluster.state.rglob("journal-*"))


def snapshots(cluster):
    return sorted(path for path in cluster.state.rglob("snapshot-*") if "part" not in path.name)


def listing(cluster):
    return cluster.out("squeue", "-h", "-t", "all", "-r", "-S", "i", "-o", "%i %j %T %r %E %N %l")


def hold_jobs(cluster, count):
    return [cluster.submit("-H", "--wrap", f"echo {n}") for n in range(count)]


@pytest.mark.parametrize("snapshot_after", ["64M", "16K"])
def test_kills_lose_no_acknowledged_job_and_run_none_twice(make_cluster, snapshot_after):
    cluster = make_cluster(files={"crane.conf": f"SnapshotAfter={snapshot_after}\n"})
    acknowledged = []
    done = threading.Event()

    def submit_stream(name):
        for n in range(10**6):
            script = f"echo $SLURM_JOB_ID {name}{n} >>ran"
            result = cluster.run("sbatch", "--parsable", "-o", "/dev/null", "--wrap", script)
            if result.returncode == 0:
                acknowledged.append(f"{result.stdout.strip()} {name}{n}")
            if done.is_set():
                return

    streams = [threading.Thread(target=submit_stream, args=(name,)) for name in "ab"]
    chance = random.Random(1)
    for stream in streams:
        stream.start()
    try:
        for _ in range(15):
            before = len(acknowledged)
            wait_until(lambda: len(acknowledged) > before + 5, "submissions go on")
            time.sleep(chance.uniform(0, 0.02))  # so that kills fall at every stage of a job
            cluster.restart()
    finally:
        done.set()
        for stream in streams:
            stream.join()
    cluster.wait_empty()
    ran = cluster.read("ran").splitlines()
    assert set(acknowledged) <= set(ran)
    assert len({line.split()[1] for line in ran}) == len(ran)
    assert set(cluster.out("squeue", "-h", "-t", "all", "-o", "%T").split()) == {"COMPLETED"}


@pytest.mark.root
def test_nothing_leaves_before_its_record_is_synced(make_cluster):
    cluster = make_cluster(nodes="NodeName=n1 CPUs=1 RealMemory=1000")
    trace = cluster.dir / "trace"
    calls = "trace=fdatasync,pwrite64,write,writev,sendmsg,sendto"
    command = ["strace", "-f", "-y", "-s", "100000", "-e", calls, "-o", trace, "-p", cluster.pid()]
    cluster.out("sacct")  # by then, accounting has connected
    descriptors = subprocess.run(["ls", "-l", f"/proc/{cluster.pid()}/fd"], capture_output=True)
    daemons = "|".join(re.findall(r"socket:\[(\d+)", descriptors.stdout.decode()))
    with cluster.popen(*command) as tracer:
        assert "attached" in tracer.stderr.readline()
        cluster.out("sbatch", "--wait", "--wrap", "true")
        tracer.terminate()
    lines = trace.read_text().splitlines()

    def first(pattern):
        return next(n for n, line in enumerate(lines) if re.search(pattern, line))

    written = first(r"pwrite64\(.*journal-.*sbatch --wrap")
    synced = first(r"fdatasync(\(.*journal-.*| resumed>)\) += 0")
    # The daemons are sent heartbeats at any time.
    replied = first(rf"(write|send)\w*\(\d+<socket:\[(?!({daemons})\])")
    launched = first(r"(write|send)\w*\(\d+<socket:.*sbatch --wrap")
    assert written < synced < min(replied, launched)


def test_a_snapshot_keeps_the_queue_and_the_scripts(make_cluster):
    cluster = make_cluster(files={"crane.conf": "SnapshotAfter=16K\n"})
    running = cluster.submit("-t", "10", "--wrap", "sleep 600")
    held = cluster.submit("-H", "-o", "held.out", "--wrap", "echo $KEPT", env={"KEPT": "whole"})
    cluster.submit("--array=1-5%2", "-d", f"afterany:{running}", "--wrap", "true")
    cluster.wait_state(running, "RUNNING")
    original = segments(cluster)[0]
    wait_until(lambda: hold_jobs(cluster, 5) and not original.exists(), "a snapshot replaces it")
    before = listing(cluster)
    cluster.restart()
    assert snapshots(cluster) and listing(cluster) == before
    cluster.out("scontrol", "release", held)
    assert cluster.wait_file("held.out") == "whole\n"


def test_a_torn_tail_is_cut(cluster):
    jobs = hold_jobs(cluster, 3)
    cluster.kill()
    segment = segments(cluster)[-1]
    written = segment.read_bytes().rstrip(b"\0")
    last_group = written[written.rindex(b"GRP1"):]
    segment.write_bytes(written + b"\0" * 64 + last_group[: len(last_group) // 2])
    cluster.up()
    assert f"{segment}: cut a torn tail" in cluster.log()
    jobs += hold_jobs(cluster, 1)
    cluster.restart()
    assert cluster.out("squeue", "-h", "-S", "i", "-o", "%i").split() == jobs


@pytest.mark.parametrize("signum", [signal.SIGKILL, signal.SIGTERM])
def test_corruption_stops_the_start_and_changes_nothing(cluster, signum):
    jobs = hold_jobs(cluster, 3)
    cluster.kill(CONTROLLER, signum)
    segment = segments(cluster)[-1]
    intact = segment.read_bytes()
    damaged = intact.replace(b"echo 1", b"echo 7")
    segment.write_bytes(damaged)
    offset = intact.rindex(b"GRP1", 0, intact.index(b"echo 1"))
    result = cluster.crane("up")
    assert result.returncode != 0
    assert f"{segment} is corrupt at offset {offset}" in result.stderr
    assert segment.read_bytes() == damaged
    segment.write_bytes(intact)
    cluster.up()
    assert cluster.out("squeue", "-h", "-S", "i", "-o", "%i").split() == jobs


def test_a_corrupt_snapshot_stops_the_start(make_cluster):
    cluster = make_cluster(files={"crane.conf": "SnapshotAfter=16K\n"})
    wait_until(lambda: hold_jobs(cluster, 5) and snapshots(cluster), "a snapshot is written")
    cluster.kill(CONTROLLER, signal.SIGTERM)
    snapshot = snapshots(cluster)[-1]
    snapshot.write_bytes(snapshot.read_bytes().replace(b"echo 1", b"echo 7"))
    result = cluster.crane("up")
    assert result.returncode != 0 and f"{snapshot} is corrupt at offset" in result.stderr


def test_the_state_of_another_cluster_is_refused(cluster):
    assert cluster.crane("down").returncode == 0
    cluster.configure("ClusterName=other")
    result = cluster.crane("up")
    assert result.returncode != 0 and "the state of the cluster test" in result.stderr


@pytest.fixture
def small_disk(make_cluster):
    """A cluster whose controller alone has its state on a small file system."""
    cluster = make_cluster()
    directory = segments(cluster)[0].parent
    assert cluster.crane("down").returncode == 0
    subprocess.run(["mount", "-ttmpfs", "-osize=8m,mode=700", "none", directory], check=True)
    try:
        cluster.up()
        yield cluster, directory / "filler"
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


def fill(path):
    with pytest.raises(OSError), path.open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


@pytest.mark.root
def test_a_full_disk_refuses_submissions_and_lets_jobs_finish(small_disk):
    cluster, filler = small_disk
    script = "echo >started; until [ -e go ]; do sleep 0.05; done; exit 3"
    running = cluster.submit("--wrap", script)
    doomed = cluster.submit("--wrap", "sleep 600")
    next_one = cluster.submit("-d", f"afterany:{running}", "--wrap", "true")
    cluster.wait_file("started")
    fill(filler)

    refused = cluster.run("sbatch", "--wrap", "true")
    assert refused.returncode == 1 and refused.stdout == ""
    assert "No space left on device" in refused.stderr and str(filler.parent) in refused.stderr
    cluster.restart()
    cluster.out("scancel", doomed)
    cluster.write("go", "")
    cluster.wait_state(running, "FAILED")
    cluster.wait_state(doomed, "CANCELLED")
    assert "No space left on device" in cluster.out("crane", "why", next_one)

    filler.unlink()
    cluster.wait_state(next_one, "COMPLETED")
    cluster.wait_state(cluster.submit("--wrap", "true"), "COMPLETED")
