"""The site's filter of submissions: every route passes it, and it cannot harm the controller."""

import re
import socket

import pytest

from harness import SOURCE, wait_until
from rest_client import JOB, Api

LUA = "JobSubmitPlugins=lua\n"


def script(submit, modify=""):
    return {
        "job_submit.lua": f"function slurm_job_submit(job, partitions, uid) {submit} return 0 end\n"
        f"function slurm_job_modify(job, record, partitions, uid) {modify} return 0 end\n"
    }


def clerks(cluster):
    children = f"/proc/{cluster.pid()}/task/{cluster.pid()}/children"
    with open(children) as listed:
        return listed.read().split()


def test_every_route_passes_the_filter(make_cluster):
    rules = """
        if job.name == "no" then slurm.log_user("not %s", job.name) return slurm.ERROR end
        job.comment, job.time_limit = "tasks " .. job.min_cpus, 7
        slurm.log_user("hello")
    """
    api = Api(make_cluster, LUA, files=script(rules, "job.time_limit = 3"))
    cluster = api.cluster
    for command in (["sbatch", "-a1-2", "--wrap", "true"], ["srun", "true"], ["salloc", "true"]):
        assert f"{command[0]}: hello\n" in cluster.run(command[0], "-n2", *command[1:]).stderr
    done = cluster.run("bsub", "-H", "-n", "2", "-P", "mine", "-J", "lsf", "true")
    assert done.stderr == "hello\n"
    lsf_job = re.search(r"\d+", done.stdout)[0]
    body = api.done("POST", "slurm/job/submit", {"job": {**JOB, "tasks": 2}})
    assert body["job_submit_user_msg"] == "hello"
    rows = cluster.out("squeue", "-hr", "-tall", "-o%k %l").splitlines()
    assert rows == ["tasks 2 7:00"] * 6

    cluster.out("bmod", "-W", "90", lsf_job)
    assert cluster.field(lsf_job, "%l") == "3:00"
    assert "Project <mine>" in cluster.out("bjobs", "-UF", lsf_job)
    refused = cluster.run("bsub", "-J", "no", "true")
    assert refused.stderr == "not no\nRequest aborted by the site's filter. Job not submitted.\n"
    reply = api.ask("POST", "slurm/job/submit", {"job": {**JOB, "name": "no"}})
    assert reply.status != 200 and "not no" in str(reply.body["errors"])


def test_a_filter_that_hangs_or_crashes_refuses_only_its_job(make_cluster):
    rules = """
        if job.name == "crash" then os.exit(3) end
        if job.name == "hang" then io.open(job.work_dir .. "/hung", "w"):close() while true do
            os.execute("sleep 1000") end end
    """
    cluster = make_cluster(LUA + "MessageTimeout=2", files=script(rules))
    cluster.configure(LUA + "MessageTimeout=100", files=script(rules))  # for the commands alone

    def refusal(name):
        return cluster.run("sbatch", "-J", name, "--wrap", "true").stderr

    wait_until(lambda: "crashed" in refusal("crash"))
    wait_until(lambda: "in time" in refusal("hang") and (cluster.work / "hung").exists())
    wait_until(lambda: not refusal("fine"))
    assert cluster.out("squeue", "-h", "-tall", "-o%j") == "fine"
    wait_until(lambda: len(clerks(cluster)) == 1, "the hung one has gone")


def test_the_controller_serves_while_the_filter_waits(make_cluster):
    rules = 'os.execute("cd " .. job.work_dir .. "; echo >in; until [ -e go ]; do sleep .1; done")'
    cluster = make_cluster(LUA + "MessageTimeout=100", files=script(rules))
    waiting = cluster.popen("sbatch", "--wrap", "true")
    cluster.wait_file("in")
    assert cluster.out("squeue", "-h", "-tall") == ""
    cluster.write("go", "")
    assert waiting.wait() == 0


def test_a_broken_filter_stops_a_start_and_a_reconfiguration(make_cluster):
    cluster = make_cluster(LUA, files={"job_submit.lua": "\n\nnot Lua"}, start=False)
    assert "job_submit.lua:3:" in cluster.crane("up").stderr
    cluster.configure()
    cluster.up()
    cluster.submit("--wrap", "true")
    assert not clerks(cluster)
    cluster.configure(LUA, files={"job_submit.lua": "function slurm_job_submit() end"})
    assert "lacks the function slurm_job_modify" in cluster.run("scontrol", "reconfigure").stderr
    cluster.submit("--wrap", "true")


@pytest.mark.root
def test_only_the_filter_may_set_what_is_for_operators(make_cluster):
    cluster = make_cluster(LUA, files=script("", 'job.admin_comment = job.comment'))
    job = cluster.submit("-H", "--wrap", "true", user="alice")
    assert cluster.run("sbatch", "--nice=-1", "--wrap", "true", user="alice").returncode
    assert cluster.run("scontrol", "update", f"job={job}", "priority=9", user="alice").returncode
    cluster.out("scontrol", "update", f"job={job}", "comment=seen", user="alice")
    assert "AdminComment=seen" in cluster.out("scontrol", "show", "job", job)


def adopt_university(cluster):
    """The site's own files, less what names its machines and programs. Two nodes have agents."""
    site = SOURCE / "testsuite/sites/university"
    own = [line for line in cluster.conf.read_text().splitlines() if "=" in line]
    own = [line for line in own if line.startswith(("Slurm", "State"))]
    elsewhere = "Slurm|State|Auth|Pro(log|ctrack)|Epilog|Task|Health|Mpi|JobCo|Acct|JobAcct|Mail"
    lines = (site / "slurm.conf").read_text().splitlines()
    kept = [line for line in lines if not re.match(f"{elsewhere}|AccountingStorageHost", line)]
    cluster.conf.write_text("\n".join([*own, *kept, ""]))
    for name in ("job_submit.lua", "partitions.conf", "topology.conf"):
        (cluster.dir / name).write_text((site / name).read_text())
    here = f"NodeHostname={socket.gethostname().split('.')[0]} NodeAddr=127.0.0.1"
    nodes = (site / "nodes.conf").read_text()
    for whole, first, rest in (
        ("mw[0001-0384]\t", "mw0001", "mw[0002-0384]"),
        ("mwg[01-32] ", "mwg01", "mwg[02-32]"),
    ):
        split = f"NodeName={first} {here} \\1\nNodeName={rest} \\1"
        nodes = re.sub(f"NodeName={re.escape(whole)}(.*)", split, nodes)
    (cluster.dir / "nodes.conf").write_text(nodes)
    cluster.up()
    accounts = (site / "accounts.sh").read_text().replace("ines", "alice").replace("tomas", "bob")
    cluster.out("sh", input=accounts)


@pytest.mark.root
def test_the_university_schedules_under_its_filter_and_qos(make_cluster):
    cluster = make_cluster(start=False)
    adopt_university(cluster)

    def sbatch(*options, user="alice"):
        wait = "until [ -e go ]; do sleep 0.1; done"
        return cluster.run("sbatch", "--parsable", *options, "--wrap", wait, user=user)

    done = sbatch("--gpus=1")
    assert done.stderr == "sbatch: No partition named: using gpu.\n"
    cluster.wait_state(done.stdout.strip(), "RUNNING")
    assert cluster.field(done.stdout.strip(), "%P %N %a") == "gpu mwg01 chem_ostrava"
    assert sbatch("-p", "gpu").stderr.splitlines() == [
        "sbatch: error: The gpu partition needs a GPU request, for example --gpus=1.",
        "sbatch: error: Batch job submission failed: Invalid generic resource (gres) specification",
    ]
    assert "QOSMaxGRESPerUser" in sbatch("--gpus=17").stderr
    assert "Invalid qos" in sbatch("--qos=urgent", user="bob").stderr

    first, second, third = (sbatch("-p", "debug").stdout.strip() for _ in range(3))
    assert "QOSMaxSubmitJobPerUserLimit" in sbatch("-p", "debug").stderr
    cluster.wait_state(first, "RUNNING")
    assert cluster.field(second, "%T %r") == "PENDING QOSMaxJobsPerUserLimit"
    cluster.write("go", "")
    cluster.wait_state(third, "COMPLETED")
    assert "gave no time limit" in cluster.log()
