"""What the web page's server allows, and what it refuses."""

import json
import ssl
import subprocess

import ports
import pytest
from web_client import Session, redeem, send, web_cluster

from harness import wait_until

pytestmark = pytest.mark.root

TRUE = "#!/bin/sh\n"


@pytest.fixture(scope="module")
def site():
    with web_cluster("MinJobAge=600") as cluster:
        cluster.up()
        cluster.write("secret", "n1\n", 0o600)
        yield cluster


@pytest.fixture(scope="module")
def alice(site):
    return Session(site, user="alice", env={"FROM_SHELL": "yes"})


@pytest.fixture(scope="module")
def bob(site):
    return Session(site, user="bob")


def finish(site, session, script, **fields):
    job = session.submit(script, **fields)
    site.wait_state(job, "COMPLETED")
    return job


@pytest.mark.essential
def test_other_hosts_origins_and_strangers_are_refused(alice):
    status, _, headers = send(alice.url, "GET", "/", Sec_Fetch_Site="cross-site")
    assert status == 200 and "default-src 'none'" in headers["Content-Security-Policy"]
    assert alice.url.startswith("http://127.0.0.1:")
    for expected, headers in [
        (200, {"Host": "localhost:9", "Origin": "http://localhost:9"}),
        (421, {"Host": "rebound.example"}),
        (421, {"Host": "127.0.0.1.example"}),
        (403, {"Origin": "http://127.0.0.1:9"}),
        (403, {"Origin": "null"}),
        (403, {"Sec_Fetch_Site": "same-site"}),
    ]:
        assert alice.send("GET", "/api/session", **headers)[0] == expected, headers
    assert send(alice.url, "GET", "/api/jobs")[0] == 401
    assert send(alice.url, "POST", "/api/submit", "{}", Authorization="Bearer x")[0] == 401
    assert redeem(alice.url)[0] == 403
    assert send(alice.url, "GET", "/../slurm.conf")[0] == 404


@pytest.mark.essential
def test_files_are_read_only_as_the_signed_in_user(site, alice, bob):
    job = finish(site, alice, TRUE + "echo $FROM_SHELL; echo oh >&2", options="-o mine -e errors")
    assert (alice.output(job), alice.output(job, stream="errors")) == ("yes\n", "oh\n")
    assert alice.output(job, offset=2) == "s\n"
    for other in bob, Session(site):
        assert other.try_get("output", id=job)[0] == 403
    for command, problem in [
        ("ln -sf secret mine", "Permission denied"),
        ("rm mine; mkfifo mine", "Not a regular file"),
        ("rm mine", "No such file or directory"),
    ]:
        site.out("sh", "-c", command, user="alice")
        assert alice.output(job) == problem


@pytest.mark.essential
def test_a_submission_reads_no_file_and_names_no_other_user(site, alice):
    secret = site.work / "secret"
    files = [
        f"--{name}={secret}" for name in ("export-file", "bbf", "nodefile", "nodelist", "exclude")
    ]
    for option in *files, "--export-file=3", "--uid=0", "--gid=0", "--wait", "--help":
        for fields in {"script": f"{TRUE}#SBATCH {option}\n"}, {"script": TRUE, "options": option}:
            status, text = alice.try_post("submit", **fields)
            assert status == 422 and "cannot be used from the web page" in text, option


@pytest.mark.essential
def test_rights_are_those_of_the_commands(site, alice, bob):
    job = alice.submit(TRUE, options="-b now+1day")
    assert bob.get("job", id=job)["user"] == "alice"
    for action in "hold", "release", "cancel":
        assert bob.try_post("job", id=job, action=action)[0] == 403
    assert bob.try_get("script", id=job)[0] == 403
    assert alice.get("script", id=job)["script"] == TRUE
    assert alice.try_post("nodes", names="n1", action="drain", reason="x")[0] == 403
    assert Session(site).try_post("job", id=job, action="hold")[0] == 200
    assert alice.try_post("job", id=job, action="release")[0] == 403
    assert alice.try_post("job", id=job, action="cancel")[0] == 200
    refused = site.run("crane", "why", "--user=alice", job, user="bob")
    assert refused.returncode == 1 and not refused.stdout


def test_bad_requests_get_a_cause(alice):
    for path, body in [
        ("jobs?state=odd", None),
        ("jobs?user=nobody-at-all", None),
        ("jobs?from=-1", None),
        ("jobs?q=" + "x" * 300, None),
        ("job?id=99999999999", None),
        ("nodes?names=n[1-999]", None),
        ("job", "[]"),
        ("job", json.dumps({"action": "hold", "id": 123456, "more": [0] * 70000})),
        ("job", '{"id": 1, "action": {}}'),
        ("nodes", '{"names": "n1", "action": "drain", "reason": " "}'),
        ("submit", "{}"),
        ("submit", json.dumps({"script": TRUE + "\0"})),
        ("submit", json.dumps({"script": TRUE, "options": "'"})),
        ("submit", json.dumps({"script": TRUE, "options": "word"})),
        ("submit", json.dumps({"script": TRUE, "partition": "none"})),
    ]:
        status, text, _ = alice.send("POST" if body else "GET", f"/api/{path}", body)
        assert status == 422 and len(text) > 10, (path, body, text)
    assert alice.try_get("job", id=123456)[0] == alice.try_get("job")[0] == 404


def test_arrays_components_long_output_and_lsf(site, alice):
    array = finish(site, alice, TRUE + "echo task $SLURM_ARRAY_TASK_ID", options="--array=3-4")
    tasks = alice.get("jobs", q=array)["jobs"]
    assert {alice.output(task["id"]) for task in tasks} == {"task 3\n", "task 4\n"}
    (task,) = alice.get("jobs", q=f"{array}_3")["jobs"]
    assert [step["id"] for step in alice.get("steps", id=task["id"])["steps"]] == ["batch"]

    parts = alice.submit(TRUE + "#SBATCH -b now+1day\n#SBATCH hetjob\n#SBATCH -c 2\n")
    assert [job["cpus"] for job in alice.get("jobs", q=parts)["jobs"]] == [2, 1]
    assert alice.try_post("job", id=int(parts) + 1, action="cancel")[0] == 200
    site.wait_state(parts, "CANCELLED")

    long = finish(site, alice, TRUE + "seq 100000")
    assert alice.output(long).endswith("\n100000\n") and len(alice.output(long)) == 64 << 10
    assert alice.output(long, offset=0).startswith("1\n2\n")

    lsf = (
        site.out("bsub", "-o", "lsf.%J", "echo from LSF", user="alice").split("<")[1].split(">")[0]
    )
    site.wait_state(lsf, "COMPLETED")
    assert "\nfrom LSF\n" in "\n" + alice.output(lsf)


@pytest.mark.parametrize("conf", ["", "AccountingStorageType=accounting_storage/none"])
def test_running_steps_are_measured(conf):
    with web_cluster(conf) as cluster:
        cluster.up()
        session = Session(cluster)
        job = session.submit(TRUE + "srun sleep 600")

        def measured():
            steps = session.get("steps", id=job, measure=1)["steps"]
            return [step["id"] for step in steps if step.get("memory_mib")]

        wait_until(lambda: measured() == ["batch", "0"])
        on_node = [session.get("jobs", node=node, state="running")["jobs"] for node in ("n1", "n2")]
        assert [[row["label"] for row in rows] for rows in on_node] == [[job], []]


def test_a_forgotten_job_comes_from_accounting():
    with web_cluster("MinJobAge=2") as cluster:
        cluster.up()
        session = Session(cluster, user="alice")
        job = session.submit(TRUE + "echo long ago", **{"job-name": "old"})
        wait_until(lambda: not session.get("job", id=job)["is_live"])
        assert session.get("job", id=job)["state"] == "COMPLETED"
        assert session.output(job) == "long ago\n"
        cluster.out("bash", "-ec", "for i in $(seq 55); do sbatch -H -J new --wrap true; done")
        first = session.get("history", start=1)
        rest = session.get("history", start=1, **{"from": first["next"]})
        assert [job["id"] for job in first["jobs"] + rest["jobs"]] == list(range(1, 57))
        assert not rest["next"] and len(session.get("history", start=1, q="OLD")["jobs"]) == 1


@pytest.mark.essential
def test_private_data_is_kept_from_shared_answers():
    with web_cluster("PrivateData=jobs,nodes,partitions,usage,accounts,users") as cluster:
        cluster.up()
        cluster.out("sacctmgr", "-i", "add", "account", "lab")
        cluster.out("sacctmgr", "-i", "add", "user", "alice,bob", "account=lab")
        root, alice, bob = (Session(cluster, user=user) for user in (None, "alice", "bob"))
        job = finish(cluster, alice, TRUE + "sleep 1.1", **{"job-name": "secret"})
        period = "start=1&end=4000000000"
        for path, mark in [
            ("jobs", "secret"),
            (f"history?{period}", "secret"),
            (f"job?id={job}", "secret"),
            (f"why?id={job}", "secret"),
            (f"steps?id={job}", "batch"),
            (f"jobs.csv?{period}", "secret"),
            (f"accounts?{period}", "alice"),
            (f"accounts.csv?{period}", "alice"),
            ("map", "n1"),
            ("nodes?names=n1", "n1"),
            ("summary", "batch"),
        ]:
            assert mark in root.send("GET", f"/api/{path}")[1], path
            alice.send("GET", f"/api/{path}")
            assert mark not in bob.send("GET", f"/api/{path}", X_Refresh="1")[1], path


@pytest.mark.essential
def test_accountings_own_private_data_is_kept_too():
    with web_cluster(files={"slurmdbd.conf": "PrivateData=jobs\n"}) as cluster:
        cluster.up()
        alice, bob = (Session(cluster, user=user) for user in ("alice", "bob"))
        alice.submit(TRUE, options="-H -J secret")
        assert "secret" in alice.send("GET", "/api/history?start=1")[1]
        status, text, _ = bob.send("GET", "/api/history?start=1", X_Refresh="1")
        assert (status, json.loads(text)["jobs"]) == (200, [])


def test_a_site_chooses_its_address_and_tls(shell):
    port = ports.reserve()
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"]
    subprocess.run(
        ["openssl", "req", "-x509", *key, *subject, "-out", "cert"], cwd=shell.work, check=True
    )
    own = f"WebListen=127.0.0.1:{port}\nWebURL=https://portal.example/crane/\n"
    own += f"WebCertificate={shell.work}/cert\nWebPrivateKey={shell.work}/key\n"
    with web_cluster(own=own) as cluster:
        cluster.up()
        link = cluster.out("crane", "web")
        assert link.startswith("https://portal.example/crane/#sign-in=")
        direct = link.replace("portal.example", f"localhost:{port}")
        context = ssl.create_default_context(cafile=shell.work / "cert")
        assert redeem(direct, context=context, Host="other.example")[0] == 421
        assert redeem(direct, context=context, Origin="http://portal.example:81")[0] == 403
        assert redeem(direct, context=context, Origin="https://portal.example")[0] == 200


@pytest.mark.parametrize(
    "own, cause",
    [
        ("WebListen=none", "has no web page"),
        ("RestSocket=none", "the gateway is not running"),
    ],
)
def test_crane_web_says_why_there_is_no_page(own, cause):
    with web_cluster(own=own) as cluster:
        cluster.up()
        done = cluster.run("crane", "web")
        assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr


@pytest.mark.parametrize(
    "own", ["WebListen=8080", "WebURL=https://a", "WebListen=:1\nWebURL=a", "WebCertificate=a"]
)
def test_a_wrong_setting_is_named(own):
    with web_cluster(own=own) as cluster:
        done = cluster.crane("up")
        assert done.returncode == 1 and "crane.conf" in done.stderr and "Web" in done.stderr
