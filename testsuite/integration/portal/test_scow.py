"""The SCOW adapter's calls, made with grpcurl as OpenSCOW makes them."""

import shutil
import signal
import time

import pytest

from harness import wait_until
from scow_client import CONF, GRPCURL, SERVICES, Site

pytestmark = [
    pytest.mark.root,
    pytest.mark.skipif(not GRPCURL.exists(), reason="scow: needs micromamba, for grpcurl"),
]

UNTIL_GO = "until [ -e go ]; do sleep 0.1; done"
BILLED = """job_id name user account cpus_alloc gpus_alloc mem_alloc_mb cpus_req mem_req_mb
partition qos elapsed_seconds node_list nodes_req nodes_alloc time_limit_minutes
submit_time start_time end_time""".split()


@pytest.fixture
def make_site(request):
    def make(*args, **kwargs):
        made = Site(*args, **kwargs)
        request.addfinalizer(made.close)
        request.addfinalizer(made.print_logs)
        return made.start()

    return make


@pytest.fixture
def site(make_site):
    made = make_site()
    made.call("CreateAccount", accountName="lab", ownerUserId="alice")
    return made


def form(site, script="true", **changes):
    """What the portal's form sends."""
    usual = {"userId": "alice", "jobName": "job", "account": "lab", "partition": "batch"}
    sizes = {"nodeCount": 1, "coreCount": 1, "timeLimitMinutes": 30}
    return {**usual, **sizes, "workingDirectory": str(site.work), "script": script, **changes}


def submit(site, script="true", **changes):
    return site.call("SubmitJob", **form(site, script, **changes))["jobId"]


def page(site, number, size, **request):
    paging = {"page": number, "pageSize": size}
    reply = site.call("GetJobs", fields=["job_id"], pageInfo=paging, **request)
    return [job["jobId"] for job in reply.get("jobs", [])], reply["totalCount"]


def between(start, end):
    return {"startTime": {"seconds": start}, "endTime": {"seconds": end}}


@pytest.mark.essential
def test_a_portal_makes_every_call(make_site):
    site, made = make_site(), set()
    ask = site.ask
    site.ask = lambda method, request: made.add(method) or ask(method, request)
    bob = {"userId": "bob", "accountName": "lab"}

    assert site.call("GetVersion") == {"major": 1, "minor": 6}
    batch = {"name": "batch", "memMb": "8000", "cores": 8, "gpus": 2, "nodes": 2, "qos": ["normal"]}
    assert site.call("GetClusterConfig")["partitions"][0] == batch
    site.call("CreateAccount", accountName="lab", ownerUserId="alice")
    site.call("AddUserToAccount", **bob)
    assert site.call("ListAccounts", userId="bob") == {"accounts": ["lab"]}
    partitions = site.call("GetAvailablePartitions", **bob)["partitions"]
    assert [partition["name"] for partition in partitions] == ["batch", "gpu"]

    script = f"id -un >who; {UNTIL_GO}"
    first = submit(site, script, userId="bob", partition="gpu", gpuCount=1, memoryMb=1000)
    assert site.wait_file("who") == "bob\n"
    held = {"script": "#!/bin/sh\n#SBATCH -H\n", "scriptFileFullPath": str(site.work)}
    second, third = (site.call("SubmitScriptAsJob", userId="bob", **held)["jobId"] for _ in "ab")
    assert page(site, 1, 2) == ([first, second], 3)
    assert page(site, 2, 2) == ([third], 3)
    job = site.call("GetJobById", jobId=first, fields=["state", "gpus_alloc", "mem_alloc_mb"])
    assert job == {"job": {"state": "RUNNING", "gpusAlloc": 1, "memAllocMb": "1000"}}
    (node,) = site.call("GetClusterNodesInfo", nodeNames=["n2"])["nodes"]
    assert (node["state"], node["idleGpuCount"], node["idleMemMb"]) == ("RUNNING", 1, 3000)
    batch, gpu, *_ = site.call("GetClusterInfo")["partitions"]
    assert (batch["pendingJobCount"], gpu["runningJobCount"], gpu["idleCpuCount"]) == (2, 1, 3)
    assert site.call("GetAppConnectionInfo", jobId=first) == {"useJobScriptGenerated": {}}
    site.call("ChangeJobTimeLimit", jobId=first, deltaMinutes=15)
    assert site.call("QueryJobTimeLimit", jobId=first) == {"timeLimitMinutes": "45"}
    site.call("CancelJob", userId="bob", jobId=second)
    assert site.field(second, "%T") == "CANCELLED"

    site.call("BlockAccount", accountName="lab")
    assert site.call("QueryAccountBlockStatus", accountName="lab") == {"blocked": True}
    said = site.refusal("SubmitJob", **form(site))
    assert said.startswith("UNKNOWN SBATCH_FAILED: sbatch: error: AssocGrpSubmitJobsLimit\n")
    site.call("UnblockAccount", accountName="lab")
    site.call("BlockUserInAccount", **bob)
    assert site.call("QueryUserInAccountBlockStatus", **bob) == {"blocked": True}
    assert "AssocGrpSubmitJobsLimit" in site.run("sbatch", "--wrap=true", user="bob").stderr
    users = [{"userId": name, "userName": name} for name in ("alice", "bob")]
    users[1]["blocked"] = True
    everybody = site.call("GetAllAccountsWithUsers")
    assert everybody == {"accounts": [{"accountName": "lab", "users": users}]}
    site.call("UnblockUserInAccount", **bob)
    site.call("RemoveUserFromAccount", userId="alice", accountName="lab")
    assert site.out("sacctmgr", "-nP", "show", "assoc", "account=lab", "format=user") == "\nbob"
    assert made == set(SERVICES) and len(made) == 24


def test_each_error_of_the_interface(site):
    def code(method, **request):
        return site.refusal(method, **request).split(":")[0]

    no_user, no_account = "NOT_FOUND USER_NOT_FOUND", "NOT_FOUND ACCOUNT_NOT_FOUND"
    no_member = "NOT_FOUND USER_ACCOUNT_NOT_FOUND"
    no_job, invalid = "NOT_FOUND JOB_NOT_FOUND", "INVALID_ARGUMENT INVALID_ARGUMENT"
    assert code("ListAccounts", userId="ghost") == code("ListAccounts") == no_user
    assert site.call("ListAccounts", userId="carol") == {}
    for name, owner, expected in [
        ("lab", "bob", "ALREADY_EXISTS ACCOUNT_ALREADY_EXISTS"),
        ("new", "ghost", no_user),
        ("a,b", "bob", invalid),
        ("", "bob", invalid),
    ]:
        assert code("CreateAccount", accountName=name, ownerUserId=owner) == expected
    for method in ("BlockAccount", "UnblockAccount", "QueryAccountBlockStatus"):
        for name in ("new", "", "root"):
            assert code(method, accountName=name) == no_account
    twice = code("AddUserToAccount", userId="alice", accountName="lab")
    assert twice == "ALREADY_EXISTS USER_ACCOUNT_ALREADY_EXISTS"
    for method in [name for name, service in SERVICES.items() if service == "UserService"]:
        assert code(method, userId="alice", accountName="new") == no_account
        assert code(method, userId="", accountName="lab") == no_user
        if method != "AddUserToAccount":
            assert code(method, userId="bob", accountName="lab") == no_member

    job = submit(site, UNTIL_GO)
    assert code("SubmitJob", **form(site, userId="ghost")) == no_user
    assert code("SubmitScriptAsJob", userId="ghost", script="true") == no_user
    assert code("SubmitScriptAsJob", userId="alice") == "UNKNOWN SBATCH_FAILED"
    assert "invalid partition specified: 队列" in site.refusal(
        "SubmitJob", **form(site, partition="队列")
    )
    assert code("CancelJob", userId="ghost", jobId=job) == no_user
    assert code("CancelJob", userId="bob", jobId=job) == no_job  # under PrivateData
    assert code("ChangeJobTimeLimit", jobId=job, deltaMinutes=-30) == invalid
    assert code("ChangeJobTimeLimit", jobId=job, deltaMinutes=2**63 - 1) == invalid
    busy = code("RemoveUserFromAccount", userId="alice", accountName="lab")
    assert busy == "FAILED_PRECONDITION RUNNING_JOB_EXISTS"
    assert code("GetJobs", sort={"field": "colour"}) == invalid
    assert code("GetJobs", pageInfo={"pageSize": 1}) == invalid
    site.write("go", "")
    site.wait_state(job, "COMPLETED")
    for missing in (job, 0, 999):
        assert code("CancelJob", userId="alice", jobId=missing) == no_job
        assert code("QueryJobTimeLimit", jobId=missing) == no_job
        assert code("ChangeJobTimeLimit", jobId=missing, deltaMinutes=1) == no_job
    assert site.call("GetJobById", jobId=999) == {}


@pytest.mark.essential
def test_a_job_is_its_users_and_text_stays_text(site):
    name = "a b\" --uid=0 '#$(touch pwned) \\ 作业"
    directory = site.work / name.replace("\\", "")  # which has a meaning in an output's path
    directory.mkdir(0o777)
    directory.chmod(0o777)
    request = form(site, "id -u; pwd; env", jobName=name, workingDirectory=str(directory))
    reply = site.call("SubmitJob", **request, stdout="out put.%j")
    job = site.wait_job(reply["jobId"], "COMPLETED")
    assert (job["name"], job["stdoutPath"]) == (name, f"out put.{job['jobId']}")
    uid, place, *variables = (directory / job["stdoutPath"]).read_text().splitlines()
    assert (uid, place) == ("62001", str(directory))
    assert {"HOME=/tmp", "USER=alice"} <= set(variables) and "TZ=UTC" not in variables
    again = site.submit("-H", input=reply["generatedScript"], user="alice")
    assert site.field(again, "%j") == name and not list(site.work.glob("**/pwned"))

    def said(**changes):
        return site.refusal("SubmitJob", **form(site, **changes))

    for user in ("root", "erin"):
        assert said(userId=user).startswith("PERMISSION_DENIED USER_NOT_ALLOWED")
    assert "line break" in said(jobName="a\ntouch pwned")
    assert "line break" in said(extraOptions=["-H\ntouch pwned"])
    assert "MALFORMED_REQUEST" in said(userId="alice\0x")
    private = site.write("private", "n1\n", 0o644)  # the adapter could read it
    for option in ("--uid=0", f"--export-file={private}", f"-F {private}", f"-w {private}"):
        assert "cannot be used through a portal" in said(extraOptions=[option])


def test_the_form_and_scripts_set_what_a_job_gets(site):
    def shown(job):
        return site.field(job, "%D %c %m %l %Z")

    job = submit(site, nodeCount=2, coreCount=4, memoryMb=8000, extraOptions=["-H"])
    assert shown(job) == f"2 4 4000M 30:00 {site.work}"
    options = ["-H", "--mem-per-cpu 7"]
    job = submit(site, memoryMb=1000, extraOptions=options, workingDirectory="apps/x")
    assert shown(job) == "1 1 7M 30:00 /tmp/apps/x"
    script = "\ufeff\n#SBATCH -H -c 2 -D below --help\n#SBATCH --mem=1G\ntrue"
    request = {"userId": "alice", "script": script, "scriptFileFullPath": "/data"}
    job = site.call("SubmitScriptAsJob", **request)["jobId"]
    assert shown(job) == "1 2 1G UNLIMITED /data/below"
    assert site.call("QueryJobTimeLimit", jobId=job) == {}
    site.call("ChangeJobTimeLimit", jobId=job, deltaMinutes=90)
    assert site.field(job, "%l") == "1:30:00"


def test_filters_order_and_pages(site):
    site.call("CreateAccount", accountName="other", ownerUserId="bob")
    done = submit(site, jobName="b")
    failed = submit(site, "exit 1", jobName="c", userId="bob", account="other")
    cancelled, waiting = (submit(site, jobName=name, extraOptions=["-H"]) for name in "aB")
    running = int(site.submit("-J", "\udcff", "--wrap", UNTIL_GO, user="alice"))
    site.call("CancelJob", userId="alice", jobId=cancelled)
    site.wait_job(done, "COMPLETED")
    assert site.wait_job(failed, "FAILED")["reason"] == "NonZeroExitCode"
    assert site.wait_job(running, "RUNNING")["name"] == "\ufffd"

    def ids(**filter):
        return [job["jobId"] for job in site.jobs("job_id", **filter)]

    everything, now = [done, failed, cancelled, waiting, running], int(time.time())
    wait_until(lambda: time.time() > now + 1)  # a range in the past is sought in another way
    assert ids() == ids(submitTime=between(0, now)) == everything
    assert ids(submitTime=between(now + 1, now + 9)) == ids(submitTime=between(0, 5)) == []
    assert ids(states=["RUNNING", "PENDING"], users=["alice"]) == [waiting, running]
    assert ids(states=["CANCELED"]) == [cancelled]
    assert ids(users=["bob", "ghost"]) == ids(accounts=["other"]) == [failed]
    assert ids(accounts=["other", *(f"a{n}" for n in range(2000))]) == [failed]
    assert ids(jobName="b") == [done]
    assert ids(users=["ghost"]) == ids(states=["ODD"]) == ids(jobId=0) == ids(jobName="") == []
    fields = ["reason", "elapsed_seconds", "cpus_alloc", "start_time", "end_time", "colour"]
    held = {"reason": "JobHeldUser", "elapsedSeconds": "0", "cpusAlloc": 0}
    assert site.jobs(*fields, jobId=waiting) == [held]
    assert page(site, 1, 3, sort={"field": "name"}) == ([waiting, cancelled, done], 5)
    assert page(site, 2, 2, sort={"order": "DESC"}) == ([cancelled, failed], 5)
    assert page(site, 2**32 - 1, 2**64 - 1) == ([], 5)
    assert "totalCount" not in site.call("GetJobs")


def test_pages_of_a_long_listing(site):
    site.call("SubmitScriptAsJob", userId="alice", script="#SBATCH -H --array=1-3\n")
    assert site.call("GetClusterInfo")["partitions"][0]["pendingJobCount"] == 3
    loop = "for n in $(seq 1100); do sbatch -H --parsable --wrap true; done"
    last = int(site.out("sh", "-c", loop, user="alice", timeout=600).split()[-1])
    assert page(site, 2, 3, sort={"order": "DESC"}) == ([last - 3, last - 4, last - 5], 1101)
    assert page(site, 2, 3) == ([4, 5, 6], 1101)
    assert len(site.jobs()) == 1101


def test_an_array_has_each_id_once(site):
    array = submit(site, extraOptions=["-H", "--array=1-3"])
    site.out("scancel", f"{array}_1", user="alice")
    site.out("scontrol", "release", array)
    wait_until(lambda: len(site.jobs(states=["COMPLETED"])) == 2)
    assert site.call("GetJobById", jobId=array, fields=["state"])["job"] == {"state": "COMPLETED"}
    tasks = [{"jobId": job, "state": "COMPLETED"} for job in (array, array + 1)]
    assert site.jobs("job_id", "state") == tasks
    wait_until(lambda: site.jobs("job_id", "state", endTime=between(0, 2**31)) == tasks)


def test_billing_gets_each_attempt_once(site):
    job = submit(site, f"echo >>runs; {UNTIL_GO}", partition="gpu", gpuCount=2, memoryMb=500)
    site.wait_file("runs")
    never = submit(site, extraOptions=["-H"])
    site.call("CancelJob", userId="alice", jobId=never)
    site.out("scontrol", "requeue", job)
    wait_until(lambda: site.read("runs") == "\n\n")
    assert site.jobs("state", jobId=job) == [{"state": "RUNNING"}]
    site.write("go", "")
    site.wait_job(job, "COMPLETED")  # since an end that is reported late can be missed
    billed, start = [], 0

    def fetch():
        """As the portal does: from the second after the last end that it has."""
        nonlocal start
        found = site.jobs(*BILLED, "state", endTime=between(start, int(time.time())))
        assert all(int(one["endTime"]["seconds"]) <= time.time() - 2 for one in found)
        billed.extend(found)
        start = max([start] + [int(one["endTime"]["seconds"]) + 1 for one in found])
        return len(billed) >= 3

    wait_until(fetch)
    runs = sorted((one["jobId"], one["state"], one["gpusAlloc"]) for one in billed)
    assert runs == [(job, "COMPLETED", 2), (job, "REQUEUED", 2), (never, "CANCELED", 0)]
    assert all(len(one) == len(BILLED) + 1 for one in billed)
    last = {"state": "COMPLETED", "memReqMb": "500"}
    assert site.jobs("state", "mem_req_mb", jobId=job) == [last]


def test_a_block_holds_waiting_jobs_and_gives_limits_back(site):
    def settings():
        columns = "format=user,grpjobs,grpsubmit,maxjobs,maxsubmit,comment"
        return site.out("sacctmgr", "-nP", "show", "assoc", "account=lab", columns)

    alice = {"userId": "alice", "accountName": "lab"}
    site.out("sacctmgr", "-i", "modify", "account", "lab", "set", "GrpJobs=5", "Comment=ours")
    before, job = settings(), submit(site, extraOptions=["-H"])
    for _ in range(2):
        site.call("BlockAccount", accountName="lab")
    assert site.call("QueryUserInAccountBlockStatus", **alice) == {}
    site.out("scontrol", "release", job)
    wait_until(lambda: site.jobs("reason", jobId=job) == [{"reason": "AssocGrpJobsLimit"}])
    for _ in range(2):
        site.call("UnblockAccount", accountName="lab")
    site.wait_job(job, "COMPLETED")
    assert settings() == before

    others = ["MaxSubmitJobs=0", "MaxJobs=0", "GrpJobs=0", "GrpSubmitJobs=0"]
    site.out("sacctmgr", "-i", "modify", "user", "alice", "set", *others)
    assert site.call("QueryUserInAccountBlockStatus", **alice) == {"blocked": True}
    site.call("UnblockUserInAccount", **alice)
    assert settings() == before


@pytest.mark.parametrize("all_limits", ["YES", "NO"])
def test_a_qos_that_would_undo_a_block(make_site, all_limits):
    site = make_site(own=f"AllLimits={all_limits}")
    site.call("CreateAccount", accountName="lab", ownerUserId="alice")
    site.out("sacctmgr", "-i", "modify", "qos", "normal", "set", "GrpJobs=9", "GrpSubmitJobs=9")
    site.call("BlockAccount", accountName="lab")
    is_warned = "QOS normal can start despite" in (site.state / "cranescow.log").read_text()
    assert site.ask("SubmitJob", form(site))[0] == is_warned == (all_limits == "NO")


def test_a_personal_cluster_serves_its_owner(request):
    site = Site("GresTypes=gpu\nSlurmUser=alice\nSlurmdUser=alice")
    request.addfinalizer(site.close)
    shutil.chown(site.dir, "alice")
    site.out("crane", "up", "--conf", site.conf, "--dir", site.state, user="alice")
    site.out(*site.adapter, user="alice")
    site.wait_job(submit(site, account=""), "COMPLETED")
    assert "serves only its owner" in site.refusal("SubmitJob", **form(site, userId="bob"))


def test_members_partitions_and_defaults(site):
    def offered(user):
        reply = site.call("GetAvailablePartitions", userId=user, accountName="lab")
        return {one["name"]: one["qos"] for one in reply.get("partitions", [])}

    site.out("sacctmgr", "-i", "add", "qos", "fast,unused")
    site.out("sacctmgr", "-i", "modify", "account", "lab", "set", "qos+=fast", "DefaultQOS=fast")
    site.out("scontrol", "update", "partition=gpu", "DenyQos=fast")
    site.out("sacctmgr", "-i", "add", "user", "bob", "account=lab", "partition=gpu,closed")
    site.call("AddUserToAccount", userId="carol", accountName="lab")
    assert offered("alice") == {"batch": ["fast", "normal"], "gpu": ["normal"]}
    assert offered("bob") == {"gpu": ["normal"]}
    assert offered("carol") == {"batch": ["fast", "normal"]}
    site.call("BlockUserInAccount", userId="bob", accountName="lab")
    (lab,) = site.call("GetAllAccountsWithUsers")["accounts"]
    assert [user.get("blocked") for user in lab["users"]] == [None, True, None]

    site.call("CreateAccount", accountName="second", ownerUserId="alice")
    site.call("RemoveUserFromAccount", userId="alice", accountName="lab")
    assert site.call("ListAccounts", userId="alice") == {"accounts": ["second"]}
    assert site.field(site.submit("-H", "--wrap=true", user="alice"), "%a") == "second"
    site.out("scontrol", "update", "node=n2", "state=drain", "reason=test")
    batch, *_, secret = site.call("GetClusterInfo")["partitions"]
    counts = [batch[f"notAvailable{what}Count"] for what in ("Node", "Cpu", "Gpu")]
    assert counts == [1, 4, 2] and "partitionStatus" not in secret


def test_a_site_without_accounting_is_told(make_site):
    site = make_site("GresTypes=gpu\nAccountingStorageType=accounting_storage/none")
    site.call("CreateAccount", accountName="lab", ownerUserId="alice")
    assert "LIMITS_NOT_ENFORCED" in site.refusal("BlockAccount", accountName="lab")
    site.wait_job(submit(site), "COMPLETED")
    said = site.refusal("CancelJob", userId="bob", jobId=submit(site, extraOptions=["-H"]))
    assert said.startswith("PERMISSION_DENIED PERMISSION_DENIED: job 2: ")
    said = site.refusal("GetJobs", filter={"endTime": between(0, 2**31)})
    assert said.startswith("FAILED_PRECONDITION REFUSED")


def test_it_outlasts_the_controller(make_site):
    site = make_site(CONF + "MessageTimeout=5")
    site.kill(signum=signal.SIGTERM)
    assert site.refusal("GetClusterConfig").startswith("UNAVAILABLE CLUSTER_UNAVAILABLE")
    site.up()
    assert wait_until(lambda: site.ask("GetClusterConfig", {})[0])
