"""The audit trail."""

import json
import signal

import pytest

import native
from accounts import USERS
from harness import wait_until

pytestmark = pytest.mark.root


def take_entries(cluster):
    """As logrotate would."""
    path = cluster.state / "controller/audit.log"
    assert path.stat().st_mode & 0o777 == 0o600
    lines = path.read_text().splitlines()
    path.unlink()
    return [json.loads(line) for line in lines]


@pytest.mark.essential
def test_each_use_of_more_than_ones_own_rights_is_recorded(cluster):
    cluster.out("sacctmgr", "-i", "add", "user", "bob", "account=root", "adminlevel=operator")
    assert "bob" in str(take_entries(cluster)[-1]["request"]["change_accounts"])
    job, own = (cluster.submit("-H", "--wrap", "echo classified", user="alice") for _ in "12")
    cluster.out("scancel", own, user="alice")
    cluster.out("sh", "-ec", "squeue; sinfo; sacct; scontrol ping; sbatch -H --wrap :", user="bob")
    cluster.out("scontrol", "write", "batch_script", job, "-", user="bob")
    cluster.out("scancel", job, user="bob")
    cluster.run("scontrol", "reconfigure", user="alice")
    cluster.out("scontrol", "update", "nodename=n1", "state=drain", "reason=two\nlines")
    cluster.out("sacctmgr", "-i", "modify", "job", f"jobid={job}", "set", "comment=amended")
    cluster.kill()

    script, cancel, refusal, drain, amend = take_entries(cluster)
    assert (script["uid"], script["role"]) == (USERS["bob"], "operator")
    assert script["request"] == {"get_script": {"job": {"id": int(job)}}}
    assert "classified" not in str(script)
    assert cancel["request"]["act_on_jobs"]["action"] == "CANCEL"
    assert cancel["jobs"] == job
    assert (refusal["uid"], refusal["refused"]) == (USERS["alice"], "administer")
    assert drain["request"]["update_nodes"]["reason"] == "two\\nlines"
    assert amend["request"]["amend"]["amendments"][0]["text"] == "amended"


def test_a_signal_is_recorded_and_refusals_are_bounded(cluster):
    with native.connect(cluster, "alice") as link:
        for _ in range(2100):  # in at most two hours
            native.send(link, "administer { action: STOP_ALL }")
            assert native.status_of(native.receive(link)) == "NOT_ADMIN"
    entries = take_entries(cluster)
    assert 1000 < len(entries) <= 2002 and "left out until the next hour" in str(entries)
    cluster.run("kill", f"-{signal.SIGHUP.value}", cluster.pid())
    wait_until(lambda: "read again" in cluster.log())
    assert "a signal" in take_entries(cluster)[0]["event"]
