"""crane backup while jobs stream in, and crane restore after the loss of everything."""

import shutil
import signal

import pytest

from accounts import USERS
from databases import InMariaDB, InSQLite
from harness import wait_until
from test_accounting import server  # noqa: F401
from test_durability import snapshots
from twins import USER

essential = pytest.mark.essential

STREAM = """
    until [ -e enough ]; do
        job=$(sbatch --parsable -H --wrap "echo $(seq -s, 300) $RANDOM")
        [ $((job % 2)) = 0 ] || scancel $job
        echo $job >>acknowledged
    done
"""


def crane(cluster, *words):
    return cluster.run("crane", *words, "--conf", cluster.conf, "--dir", cluster.state)


def done(cluster, *words):
    result = crane(cluster, *words)
    assert result.returncode == 0, result.stderr
    return result.stdout


def queue(cluster):
    return cluster.out("squeue", "-h", "-tall", "-Si", "-o%i|%T").split()


def history(cluster):
    """sacct shows a held job only if it is named. So are some past the queue's last."""
    last = max(int(row.split("|")[0]) for row in queue(cluster))
    command = ["sacct", "-anXDPo", "JobID,State", "-j", ",".join(map(str, range(1, last + 100)))]
    done = wait_until(lambda: (done := cluster.run(*command)).returncode == 0 and done)
    return [line.split()[0] for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    "kinds",
    [pytest.param(("sqlite", "sqlite"), marks=essential), ("maria", "sqlite"), ("sqlite", "maria")],
    ids="-to-".join,
)
def test_a_backup_taken_under_load_restores_both(make_cluster, request, kinds):
    def settings(kind):
        place = InMariaDB(request.getfixturevalue("server")) if kind == "maria" else InSQLite()
        return {"crane.conf": "SnapshotAfter=8K\n", "slurmdbd.conf": place.conf}

    conf = "AccountingStoreFlags=job_script"
    cluster = make_cluster(conf, files=settings(kinds[0]))
    cluster.out("sacctmgr", "-i", "add", "account", "physics")
    first = cluster.submit("-W", "-J", "first", "--wrap", "srun true")
    assert history(cluster) == [f"{first}|COMPLETED"]
    with cluster.popen("bash", "-ec", STREAM) as stream:
        try:
            wait_until(lambda: snapshots(cluster), "a snapshot")
            before = cluster.wait_file("acknowledged").split()
            done(cluster, "backup", "saved")
        finally:
            cluster.write("enough", "")
    assert stream.returncode == 0
    cluster.crane("down")
    shutil.rmtree(cluster.state)

    cluster.configure(conf, files=settings(kinds[1]))
    assert cluster.run("crane", "journal", "verify", "saved").returncode == 0
    done(cluster, "restore", "saved")
    cluster.up()
    assert history(cluster) == queue(cluster)
    assert set(before) < {row.split("|")[0] for row in queue(cluster)}
    assert "starting again" not in (cluster.state / "cranedbd.log").read_text()
    assert cluster.out("sacct", "-nPo", "JobName", "--name=first").split()[::2] == ["first", "true"]
    assert "srun true" in cluster.out("sacct", "-Bj", first)
    assert "physics" in cluster.out("sacctmgr", "-nP", "show", "account")
    held = next(row.split("|")[0] for row in queue(cluster) if "PENDING" in row)
    cluster.out("scontrol", "release", held)
    assert cluster.wait_file(f"slurm-{held}.out").startswith("1,2,3,")
    assert "physics" in (cluster.state / "controller/audit.log").read_text()


@essential
def test_restore_loses_nothing_and_takes_no_damaged_backup(cluster):
    kept = cluster.submit("-H", "--wrap", "echo kept")
    history(cluster)
    done(cluster, "backup", "saved")
    assert "File exists" in crane(cluster, "backup", "saved").stderr
    later = cluster.submit("-H", "--wrap", "true")
    assert "is running" in crane(cluster, "restore", "--force", "saved").stderr
    cluster.crane("down")
    assert "--force" in crane(cluster, "restore", "saved").stderr

    harms = {
        "manifest": (lambda data: data.replace(b"=test", b"=other"), "the cluster other"),
        "accounting.sqlite": (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "is missing or"),
        "journal-0000000000000001": (lambda data: data[:-1], "ends at record"),
    }
    for name, (harm, cause) in harms.items():
        path = cluster.work / "saved" / name
        intact = path.read_bytes()
        path.write_bytes(harm(intact))
        assert cause in crane(cluster, "restore", "--force", "saved").stderr
        path.write_bytes(intact)
    assert "with 2 jobs" in done(cluster, "journal", "verify")

    done(cluster, "restore", "--force", "saved")
    cluster.up()
    assert history(cluster) == queue(cluster) == [f"{kept}|PENDING"]
    (aside,) = cluster.state.glob("controller/before-restore-*")
    assert f'"id":{later},' in cluster.out("crane", "journal", "show", aside)
    assert len(list(cluster.state.glob("accounting/before-restore-*/accounting.sqlite"))) == 1


def test_accounting_that_is_ahead_of_a_restored_journal_starts_again(cluster):
    kept = cluster.submit("-H", "--wrap", "true")
    history(cluster)
    done(cluster, "backup", "saved")
    lost = cluster.submit("-H", "-J", "lost", "--wrap", "true")
    history(cluster)
    cluster.crane("down")
    manifest = cluster.work / "saved/manifest"  # as if accounting were on another machine
    manifest.write_text(manifest.read_text().replace("accounting=", "#"))
    done(cluster, "restore", "--force", "saved")
    cluster.up()
    assert history(cluster) == [f"{kept}|PENDING", f"{lost}|FAILED"]


@pytest.mark.root
def test_root_works_as_the_daemons_user(make_cluster):
    cluster = make_cluster("SlurmUser=carol", start=False)
    cluster.state.mkdir()
    cluster.up()
    job = cluster.submit("-H", "--wrap", "true", user="alice")
    history(cluster)
    words = ["crane", "backup", "stolen", "--conf", cluster.conf, "--dir", cluster.state]
    assert cluster.run(*words, user="alice").returncode == 1
    done(cluster, "backup", "saved")
    assert cluster.run("ls", "saved", user="alice").returncode != 0
    cluster.crane("down")
    for part in "controller", "accounting":
        shutil.rmtree(cluster.state / part)
    done(cluster, "restore", "saved")
    owners = {path.stat().st_uid for path in cluster.state.glob("[ca]*/*")}
    assert owners == {USERS["carol"]}
    cluster.up()
    assert history(cluster) == [f"{job}|PENDING"]


@pytest.mark.root
def test_two_controllers_and_accounting_elsewhere_are_restored(make_twins, mode):
    twins = make_twins(mode)
    first, second = twins.heads
    kept = twins.desk.submit("-H", "--wrap", "true")
    twins.history("JobID", jobs=[kept])
    twins.books.out("crane", "backup", "books")
    first.out("crane", "backup", "journal")
    twins.desk.submit("-H", "--wrap", "true")
    twins.kill(first, signum=signal.SIGTERM)
    twins.wait_leader(second)
    if mode == "shared":
        assert "is running" in first.run("crane", "restore", "--force", "journal").stderr
    else:
        assert "with etcd" in first.run("crane", "journal", "repair").stderr
    twins.kill(second, signum=signal.SIGTERM)
    twins.kill(twins.books, "cranedbd", signal.SIGTERM)

    twins.books.out("crane", "restore", "--force", "books")
    if "in etcd" in first.out("crane", "restore", "--force", "journal"):
        twins.etcd_keys("kv/deleterange", "")
        (forgotten,) = twins.journal(second).glob("journal-*")
        (forgotten.parent / "unread").mkdir(exist_ok=True)
        shutil.chown(forgotten.parent / "unread", USER)
        forgotten.rename(forgotten.parent / "unread" / forgotten.name)
    for machine, daemon in (first, "cranectld"), (second, "cranectld"), (twins.books, "cranedbd"):
        machine.out(daemon)
    twins.wait_healthy()
    twins.wait_standby(second)
    assert not list(twins.journal(second).glob("unread/*"))
    assert queue(twins.desk) == [f"{kept}|PENDING"]
    twins.desk.out("scontrol", "release", kept)
    twins.desk.wait_state(kept, "COMPLETED")
    assert history(twins.desk) == [f"{kept}|COMPLETED"]


@pytest.mark.root
def test_the_backup_of_a_standby_on_etcd_is_known_to_lack_jobs(make_twins):
    twins = make_twins("etcd", "AccountingStorageHost=head1", "FailoverAfter=60", start=False)
    first, second = twins.heads
    twins.start_etcd()
    for machine, daemon in (first, "cranectld"), (second, "cranectld"), (first, "cranedbd"):
        machine.out(daemon)
    kept = twins.desk.submit("-H", "--wrap", "true")
    twins.wait_standby(second)
    twins.kill(first, signum=signal.SIGTERM)
    lost = twins.desk.submit("-H", "--wrap", "true")
    assert twins.history("JobID", jobs=[lost]) == [(lost,)]
    twins.kill(first, "cranedbd", signal.SIGTERM)  # which commits
    done = first.run("crane", "backup", "saved")
    assert done.returncode == 0 and "does not lead" in done.stderr
    twins.kill(second, signum=signal.SIGTERM)

    first.out("crane", "restore", "--force", "saved")
    twins.etcd_keys("kv/deleterange", "")
    first.out("cranectld")
    for _ in range(5):  # so the journal passes the record at which accounting stopped
        twins.desk.out("scontrol", "update", f"JobId={kept}", "Comment=again")
    first.out("cranedbd")
    assert history(twins.desk) == [f"{kept}|PENDING", f"{lost}|FAILED"]
