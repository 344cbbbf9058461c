"""cranedbd on each database, through outages. What sacct prints is in the conformance cases."""

import json
import os
import resource
import shutil
import signal
import time

import pytest

from databases import PASSWORD, InMariaDB, InSQLite, MariaDB
from harness import wait_until

DBD = "accounting"
SMALL_SEGMENTS = "SnapshotAfter=8K\n"


@pytest.fixture(scope="module")
def server():
    with MariaDB() as running:
        yield running


@pytest.fixture(params=["sqlite", "mariadb"])
def database(request):
    if request.param == "sqlite":
        return InSQLite()
    return InMariaDB(request.getfixturevalue("server"))


@pytest.fixture
def make_site(make_cluster):
    def make(conf="", dbd_conf="", crane_conf="", **options):
        files = {"slurmdbd.conf": f"PidFile={DBD}.pid\n{dbd_conf}", "crane.conf": crane_conf}
        return make_cluster(conf, files=files, **options)

    return make


def sacct(cluster, *arguments, **options):
    return cluster.out("sacct", "-nP", *arguments, **options).splitlines()


def caught_up(cluster):
    wait_until(lambda: cluster.run("sacct", "-j", "999999").returncode == 0, "accounting answers")


def committed(cluster, database, text, expected):
    wait_until(lambda: database.select(cluster, text) == expected, f"{text} gives {expected}")


def fill_journal(cluster, done):
    """Submits and cancels jobs until done() holds, and returns their ids."""
    jobs = []

    def add_one():
        jobs.append(cluster.submit("-H", "--wrap", f"echo {len(jobs)} {'x' * 2000}"))
        cluster.out("scancel", jobs[-1])
        return done()

    wait_until(add_one, "the journal has moved on")
    return jobs


def test_a_job_is_there_as_soon_as_sbatch_has_returned(make_site, database):
    cluster = make_site(dbd_conf=database.conf)
    caught_up(cluster)
    script = "for i in $(seq 50); do sacct -nXPo State -j $(sbatch --parsable -H --wrap true); done"
    assert cluster.out("sh", "-ec", script).split() == ["PENDING"] * 50


def test_names_are_stored_whole_and_forge_no_line(make_site, database):
    flags = "AccountingStoreFlags=job_comment,job_script,job_env"
    cluster = make_site(flags, database.conf)
    name = "a'b\"c|d\ne\\f`;-- \x1b[2J é😀"
    script = f"#!/bin/sh\nsrun -J \"$NAME\" true\n#{'y' * 600_000}\n"
    job = cluster.submit("-W", "-J", name, "--comment", name, input=script, env={"NAME": name})
    caught_up(cluster)
    (record,) = json.loads(cluster.out("sacct", "--json", "--name", name))["jobs"]
    assert record["name"] == record["comment"]["job"] == record["steps"][1]["step"]["name"] == name
    escaped = name.replace("\n", "\\n").replace("\x1b", "\\x1b")
    assert sacct(cluster, "-o", "JobName") == [escaped, "batch", escaped]
    assert cluster.out("sacct", "-B", "-j", job).split("\n", 2)[2] + "\n" == script
    assert f"NAME={escaped}" in sacct(cluster, "--env-vars", "-j", job)
    committed(cluster, database, "SELECT HEX(name) FROM {}job", [(name.encode().hex().upper(),)])


def test_bytes_that_are_not_utf8_are_stored_whole(make_site, database):
    cluster = make_site(dbd_conf=database.conf)
    name = b"caf\xe9 \xff%_\r"
    cluster.submit("-H", "-J", os.fsdecode(name), "--wrap", "true")
    caught_up(cluster)
    committed(cluster, database, "SELECT HEX(name) FROM {}job", [(name.hex().upper(),)])


def test_only_what_the_site_asks_for_is_kept(make_site):
    cluster = make_site("AccountingStoreFlags=job_script")
    job = cluster.submit("-W", "--comment=private", "--wrap", "true", env={"TOKEN": "hunter2"})
    caught_up(cluster)
    assert "hunter2" not in cluster.out("sacct", "--env-vars", "-j", job)
    assert sacct(cluster, "-Xo", "JobID,Comment") == [f"{job}|"]
    committed(cluster, InSQLite(), "SELECT COUNT(*) FROM {}blob", [("1",)])


def run_10000_jobs(cluster, interrupt):
    """Calls interrupt() twice while they run."""
    cluster.submit("-a", "1-10000", "-o", "/dev/null", "--wrap", "true")

    def left():
        return len(cluster.out("squeue", "-hro", "%i").split())

    for count in range(9800, -1, -200):
        wait_until(lambda: left() <= count, f"{count} jobs are left")
        if count in (8000, 4000):
            interrupt()


def check_10000_rows(cluster, database):
    caught_up(cluster)
    expected = [f"1_{task}|COMPLETED" for task in range(1, 10001)]
    assert sacct(cluster, "-XD", "-o", "JobID,State") == expected
    rows = "SELECT state, COUNT(*), COUNT(DISTINCT job_id) FROM {}job GROUP BY state"
    committed(cluster, database, rows, [("COMPLETED", "10000", "10000")])
    starts_by_day = "SELECT SUM(amount) FROM {}usage WHERE scale = 5"
    assert database.select(cluster, starts_by_day) == [("10000",)]


MANY = {"conf": "MaxArraySize=10001\nMaxJobCount=20000", "crane_conf": "SnapshotAfter=256K\n"}


def test_killing_cranedbd_amid_10000_jobs_leaves_10000_rows(make_site):
    cluster = make_site(**MANY)
    run_10000_jobs(cluster, lambda: cluster.restart(DBD))
    check_10000_rows(cluster, InSQLite())


def test_killing_mariadb_amid_10000_jobs_leaves_10000_rows(make_site, server):
    database = InMariaDB(server)
    cluster = make_site(dbd_conf=database.conf, **MANY)
    caught_up(cluster)
    interruptions = [lambda: cluster.restart(DBD), server.kill]
    try:
        run_10000_jobs(cluster, lambda: interruptions.pop(0)())
        for command in (["sacct"], ["crane", "status", "--conf", cluster.conf]):
            done = cluster.run(*command)
            assert done.returncode == 1 and "MariaDB" in done.stdout + done.stderr
    finally:
        if server.server.poll() is not None:
            server.start()
    check_10000_rows(cluster, database)


def test_it_lives_beside_slurms_tables_and_keeps_its_password(make_site, server):
    database = InMariaDB(server)
    server.sql(
        "CREATE DATABASE slurm_acct_db; USE slurm_acct_db;"
        "CREATE TABLE test_job_table (id_job INT); INSERT INTO test_job_table VALUES (7)"
    )
    cluster = make_site(dbd_conf=database.conf + "PurgeJobAfter=1hour\nPurgeUsageAfter=1\n")
    cluster.submit("-W", "--wrap", "true")
    caught_up(cluster)
    committed(cluster, database, "SELECT state FROM {}job", [("COMPLETED",)])
    tables = [name for (name,) in database.select(cluster, "SHOW TABLES")]
    assert [name for name in tables if not name.startswith("crane_test_")] == ["test_job_table"]
    assert database.select(cluster, "SELECT * FROM test_job_table") == [("7",)]
    assert PASSWORD not in cluster.out("scontrol", "show", "config")
    assert cluster.run("grep", "-r", PASSWORD, cluster.state).returncode == 1


def test_a_connection_that_the_server_dropped_troubles_nobody(make_site, server):
    cluster = make_site(dbd_conf=InMariaDB(server).conf)
    caught_up(cluster)
    server.sql("KILL USER slurm")
    job = cluster.submit("-H", "--wrap", "true")
    assert sacct(cluster, "-j", job, "-o", "State") == ["PENDING"]


def test_old_rows_are_archived_and_purged(make_site, database):
    cluster = make_site(dbd_conf=database.conf)
    cluster.submit("-W", "--wrap", "srun true")
    kept = cluster.submit("-W", "--wrap", "srun true")
    caught_up(cluster)
    committed(cluster, database, "SELECT COUNT(*) FROM {}job WHERE end_time > 0", [("2",)])
    cluster.kill(DBD, signal.SIGTERM)
    database.select(cluster, "UPDATE {}job SET position = 1, end_time = 1 WHERE job_id = 1")
    with open(cluster.dir / "slurmdbd.conf", "a") as conf:
        conf.write(f"PurgeJobAfter=2days\nArchiveJobs=yes\nArchiveDir={cluster.work}\n")
    cluster.up()
    committed(cluster, database, "SELECT job_id FROM {}job", [(kept,)])
    (archive,) = cluster.work.glob("test_job_archive_*.sqlite")
    assert InSQLite.run(archive, "SELECT job_id FROM crane_job") == [("1",)]


def test_steps_outages_and_usage_are_archived_and_purged_apart(make_site, database):
    cluster = make_site(dbd_conf=database.conf)
    cluster.submit("-W", "--wrap", "srun true")
    for node, state in (("n1", "drain"), ("n1", "resume"), ("n2", "drain")):
        cluster.out("scontrol", "update", f"node={node}", f"state={state}", "reason=test")
    caught_up(cluster)
    committed(cluster, database, "SELECT COUNT(*) FROM {}period WHERE kind = 0", [("2",)])
    cluster.kill(DBD, signal.SIGTERM)
    for change in (
        "UPDATE {}step SET job = 1, end_time = 1",
        "UPDATE {}period SET end_time = 1 WHERE kind = 0 AND end_time > 0",
        "INSERT INTO {}period VALUES (1000, 2, 0, 1, 2, '')",
        "UPDATE {}usage SET start_time = 0 WHERE scale = 4",
    ):
        database.select(cluster, change)
    kinds = {"Step": "step", "Event": "period", "Resv": "period", "Usage": "usage"}
    with open(cluster.dir / "slurmdbd.conf", "a") as conf:
        conf.writelines(f"Purge{kind}After=2days\n" for kind in kinds)
        conf.writelines(f"Archive{kind}=yes\n" for kind in ("Steps", "Events", "Resvs", "Usage"))
        conf.write(f"ArchiveDir={cluster.work}\n")
    cluster.up()
    committed(cluster, database, "SELECT COUNT(*) FROM {}usage WHERE start_time = 0", [("0",)])
    for kind, table in kinds.items():
        (archive,) = cluster.work.glob(f"test_{kind.lower()}_archive_*.sqlite")
        assert InSQLite.run(archive, f"SELECT COUNT(*) FROM crane_{table}") == [("1",)]
    assert database.select(cluster, "SELECT end_time FROM {}period WHERE kind % 2 = 0") == [("0",)]
    assert sacct(cluster, "-o", "JobID") == ["1", "1.batch"]
    assert database.select(cluster, "SELECT id FROM {}step") == []


def test_old_transactions_are_archived_and_purged(make_site, database):
    cluster = make_site(dbd_conf=database.conf)
    count = "SELECT COUNT(*) FROM {}period WHERE kind = 4"

    def shown():
        return cluster.out("sacctmgr", "-nP", "show", "transaction", "format=where").split()

    cluster.out("sacctmgr", "-i", "add", "qos", "old")
    made = time.time()
    wait_until(lambda: int(time.time()) > made + 1)
    cluster.out("sacctmgr", "-i", "add", "qos", "new")
    before = shown()
    assert before[-2:] == ["old", "new"]
    total = len(cluster.out("sacctmgr", "-nP", "show", "transaction", "format=id").split())
    committed(cluster, database, count, [(str(total),)])
    cluster.kill(DBD, signal.SIGTERM)
    assert shown() == before
    aging = f"UPDATE {{}}period SET end_time = 1 WHERE kind = 4 AND end_time <= {int(made) + 1}"
    database.select(cluster, aging)
    with open(cluster.dir / "slurmdbd.conf", "a") as conf:
        conf.write(f"PurgeTXNAfter=2days\nArchiveTXN=yes\nArchiveDir={cluster.work}\n")
    cluster.up()
    committed(cluster, database, count, [("1",)])
    assert shown() == ["new"]
    (archive,) = cluster.work.glob("test_txn_archive_*.sqlite")
    assert InSQLite.run(archive, "SELECT COUNT(*) FROM crane_period") == [(str(total - 1),)]


def test_an_archive_script_runs_in_place_of_the_purge(make_site):
    database = InSQLite()
    cluster = make_site()
    cluster.submit("-W", "--wrap", "true")
    committed(cluster, database, "SELECT COUNT(*) FROM {}job WHERE end_time > 0", [("1",)])
    cluster.kill(DBD, signal.SIGTERM)
    database.select(cluster, "UPDATE {}job SET position = 1, end_time = 1")
    script = cluster.work / "archive"
    script.write_text('#!/bin/sh\nenv >"$0.$$" && mv "$0.$$" "$0.told"\nexit 3\n')
    script.chmod(0o755)
    with open(cluster.dir / "slurmdbd.conf", "a") as conf:
        conf.write(f"PurgeJobAfter=2days\nArchiveJobs=yes\nArchiveScript={script}\n")
    before = time.time()
    cluster.up()
    log = cluster.state / "cranedbd.log"
    wait_until(lambda: "the archive script failed" in log.read_text())
    told = dict(line.split("=", 1) for line in (cluster.work / "archive.told").open())
    assert (told["SLURM_ARCHIVE_JOBS"], told["SLURM_ARCHIVE_STEPS"]) == ("1\n", "0\n")
    assert before - 4 * 86400 < int(told["SLURM_ARCHIVE_LAST_JOB"]) < time.time() - 86400
    assert "SLURM_ARCHIVE_LAST_STEP" not in told
    assert database.select(cluster, "SELECT COUNT(*) FROM {}job") == [("1",)]


def test_the_journal_is_kept_until_it_is_read(make_site):
    cluster = make_site("MinJobAge=1", crane_conf=SMALL_SEGMENTS)
    unread = cluster.state / "controller/unread"
    caught_up(cluster)
    cluster.kill(DBD)
    done = cluster.run("sacct")
    assert (done.returncode, done.stdout) == (1, "") and "cranedbd is not running" in done.stderr
    jobs = fill_journal(cluster, lambda: len(os.listdir(unread)) >= 3)
    cluster.restart()
    caught_up(cluster)
    assert sacct(cluster, "-XDo", "JobID", "-j", ",".join(jobs)) == jobs
    wait_until(lambda: not os.listdir(unread), "what was read is deleted")


def test_past_the_limit_it_starts_again_from_a_snapshot(make_site, database):
    cluster = make_site("MinJobAge=1", database.conf, SMALL_SEGMENTS + "AccountingBacklog=1\n")
    lost, goes_on = (cluster.submit("--wrap", "sleep 600") for _ in range(2))
    caught_up(cluster)
    committed(cluster, database, "SELECT state FROM {}job", [("RUNNING",)] * 2)
    cluster.kill(DBD)
    cluster.out("scancel", lost)
    wait_until(lambda: cluster.run("squeue", "-j", lost).returncode, "it is forgotten")
    new = cluster.submit("-H", "--wrap", "true")
    drops = cluster.log().count("older records are dropped")
    fill_journal(cluster, lambda: cluster.log().count("older records are dropped") >= drops + 3)
    cluster.up()
    caught_up(cluster)
    states = sacct(cluster, "-XDo", "State", "-j", f"{lost},{goes_on},{new}")
    assert states == ["FAILED", "RUNNING", "PENDING"]


def test_a_new_database_starts_from_a_snapshot(make_site, database):
    cluster = make_site("AccountingStoreFlags=job_script", database.conf, SMALL_SEGMENTS)
    first = cluster.submit("-W", "--wrap", "echo first")
    caught_up(cluster)
    unread = cluster.state / "controller/unread"
    fill_journal(cluster, lambda: "wrote the snapshot" in cluster.log())
    wait_until(lambda: not os.listdir(unread), "what was read is deleted")
    cluster.kill(DBD)
    database.erase(cluster)
    cluster.up()
    caught_up(cluster)
    assert sacct(cluster, "-j", first, "-o", "State,ReqCPUS") == ["COMPLETED|1"] * 2
    assert "echo first" in sacct(cluster, "-B", "-j", first)


def test_history_outlives_the_controllers_state(make_site):
    cluster = make_site("AccountingStoreFlags=job_script")
    cluster.submit("-J", "old", "-H", "--wrap", "echo old")
    caught_up(cluster)
    assert cluster.crane("down").returncode == 0
    shutil.rmtree(cluster.state / "controller")
    cluster.up()
    cluster.submit("-J", "new", "-H", "--wrap", "echo new")
    assert sacct(cluster, "-j", "1", "-o", "JobName,State") == ["new|PENDING"]
    assert sacct(cluster, "-Dj", "1", "-o", "JobName,State") == ["old|FAILED", "new|PENDING"]
    scripts = [line for line in sacct(cluster, "-BDj", "1") if line.startswith("echo")]
    assert scripts == ["echo old", "echo new"]


def test_a_stuck_cranedbd_is_named_and_holds_up_no_job(make_site):
    cluster = make_site()
    impatient = cluster.dir / "impatient.conf"
    impatient.write_text(cluster.conf.read_text() + "MessageTimeout=3\n")
    caught_up(cluster)
    os.kill(cluster.pid(DBD), signal.SIGSTOP)
    job = cluster.submit("-W", "--wrap", "true")
    done = cluster.run("sacct", env={"SLURM_CONF": impatient})
    os.kill(cluster.pid(DBD), signal.SIGCONT)
    assert done.returncode == 1 and "Problem talking to the database" in done.stderr
    caught_up(cluster)
    assert sacct(cluster, "-Xo", "JobID,State") == [f"{job}|COMPLETED"]


def test_a_database_that_cannot_be_written_is_named_and_loses_nothing(make_site):
    cluster = make_site()
    caught_up(cluster)
    limits = resource.prlimit(cluster.pid(DBD), resource.RLIMIT_FSIZE)
    resource.prlimit(cluster.pid(DBD), resource.RLIMIT_FSIZE, (1, limits[1]))
    job = cluster.submit("-W", "--wrap", "true")
    wait_until(lambda: "accounting.sqlite: " in cluster.run("sacct").stderr, "the cause is named")
    resource.prlimit(cluster.pid(DBD), resource.RLIMIT_FSIZE, limits)
    caught_up(cluster)
    assert sacct(cluster, "-XDo", "JobID,State") == [f"{job}|COMPLETED"]


def test_ncpus_counts_the_cpus_of_a_job_with_gpus(make_cluster):
    nodes = "NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:1"
    nodes += "\nPartitionName=gpu Nodes=n1 Default=YES"
    files = {"gres.conf": "Name=gpu File=/dev/null\n"}
    cluster = make_cluster("GresTypes=gpu", "AccountingStorageTRES=gres/gpu", nodes, files=files)
    job = cluster.submit("-W", "-n2", "--gres=gpu:1", "--wrap", "true")
    assert sacct(cluster, "-XI", "2", "-o", "JobID") == [job]
    assert sacct(cluster, "-XI", "1", "-o", "JobID") == []


def test_accounting_can_be_turned_off(make_site):
    cluster = make_site("AccountingStorageType=accounting_storage/none")
    done = cluster.run("sacct", "-X")
    assert (done.returncode, done.stderr) == (1, "Slurm accounting storage is disabled\n")
    assert cluster.crane("status").returncode == 0 and not (cluster.state / DBD).exists()


@pytest.mark.parametrize(
    "line, cause",
    [
        ("PurgeJobAfter=3weeks", "PurgeJobAfter must be"),
        ("StorageType=accounting_storage/pgsql", "StorageType must be"),
        ("StorageHost=localhost", "needs StorageType"),
        ("Colour=red", "Colour"),
    ],
)
def test_a_bad_line_of_slurmdbd_conf_is_named(make_site, line, cause):
    cluster = make_site(dbd_conf=line + "\n", start=False)
    done = cluster.run("cranedbd", "--dir", cluster.state)
    assert done.returncode == 1 and "slurmdbd.conf:2" in done.stderr and cause in done.stderr


def test_settings_are_read_again_and_what_is_unsupported_is_logged(make_site):
    cluster = make_site()
    caught_up(cluster)
    (cluster.dir / "slurmdbd.conf").write_bytes(b"\xef\xbb\xbf\r\n defaultqos = elsewhere\r\n")
    os.kill(cluster.pid(DBD), signal.SIGHUP)
    log = cluster.state / "cranedbd.log"
    wait_until(lambda: "slurmdbd.conf:2: DefaultQOS is not supported" in log.read_text())
    job = cluster.submit("-H", "--wrap", "true")
    assert sacct(cluster, "-j", job, "-o", "State") == ["PENDING"]
