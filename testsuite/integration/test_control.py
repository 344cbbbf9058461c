"""scontrol and scancel: ownership, and what the recorded cases cannot show."""

import json
import random
import re

import pytest

from harness import is_running, wait_until

SECRET = "the-secret-in-the-script"
CATCHER = f"""#!/bin/bash
# {SECRET}
for signal in USR1 TERM CONT; do trap "echo $signal >>caught" $signal; done
trap 'echo fence >>caught' USR2
echo $$ >pid
while :; do sleep 0.05; done
"""


def show(cluster, *words):
    return cluster.out("scontrol", "-o", "show", *words)


def value(record, key):
    return re.search(rf"\b{key}=(\S*)", record)[1]


def steady_jobs(cluster):
    return re.sub(r"(RunTime|LastSchedEval)=\S+", "", show(cluster, "job"))


def attempts_on(job, name):
    """Every way that the two commands have of acting on a job."""
    for verb in "hold uhold release suspend resume requeue requeuehold top".split():
        yield "scontrol", verb, job
    yield "scontrol", "hold", f"name={name}"
    yield "scontrol", "notify", job, "forged"
    for change in (
        "JobName=x Comment=x TimeLimit=1 TimeLimit-=1 Priority=0 Nice=9 StdOut=/tmp/x Extra=x "
        "Gres= Licenses= Requeue=0 ArrayTaskThrottle=1 Dependency= StartTime=now"
    ).split():
        yield "scontrol", "update", f"JobId={job}", change
    yield "scontrol", "update", f"JobName={name}", "UserID=alice", "Comment=x"
    yield "scontrol", "--uid=alice", "update", f"JobId={job}", "Comment=x"
    for manner in "-v", "-b", "-f", "-sKILL", "-bsUSR1", "-fsUSR1", "-fsSTOP", "-i":
        yield "scancel", manner, job
    for choice in "-ualice", f"-n{name}", "-pbatch":
        yield "scancel", choice


@pytest.mark.root
def test_a_user_cannot_change_signal_or_read_anothers_job(make_cluster):
    cluster = make_cluster("SchedulerParameters=enable_user_top")
    script = cluster.write("job.sh", CATCHER)
    running = cluster.submit("-J", "running", "-t", 60, script, user="alice")
    waiting = cluster.submit("-J", "waiting", "-t", 60, "-H", script, user="alice")
    array = cluster.submit("-J", "array", "-t", 60, "-H", "-a", "1-4", script, user="alice")
    pid = int(cluster.wait_file("pid"))
    before = steady_jobs(cluster)

    jobs = [(running, "running"), (waiting, "waiting"), (array, "array"), (f"{array}_2", "array")]
    for job, name in jobs:
        for command in attempts_on(job, name):
            done = cluster.run(*command, user="bob", input="y\n")
            assert done.returncode != 0, command
            assert re.search("permission denied|Invalid user id", done.stderr), (command, done)
        assert "permission denied" in cluster.run("scancel", "--ctld", job, user="bob").stderr
        for place in "-", "stolen.sh":
            done = cluster.run("scontrol", "write", "batch_script", job, place, user="bob")
            assert (done.stdout, "Invalid user id" in done.stderr) == ("", True)
    for options in ["-d"], ["--json"]:
        assert SECRET not in cluster.out("scontrol", *options, "show", "job", user="bob")

    assert steady_jobs(cluster) == before
    assert not (cluster.work / "stolen.sh").exists()
    # Orders reach a node in turn, so any of bob's would have arrived before this one.
    cluster.out("scancel", "-b", "-sUSR2", running, user="alice")
    assert cluster.wait_file("caught") == "fence\n"
    assert is_running(pid)
    assert "forged" not in cluster.read(f"slurm-{running}.out")
    assert SECRET in cluster.out("scontrol", "write", "batch_script", running, "-", user="alice")


@pytest.mark.root
def test_a_user_cannot_administer(cluster):
    before = show(cluster, "partition"), value(show(cluster, "node", "n1"), "State")
    for words in (
        "update NodeName=n1 State=DOWN Reason=x",
        "update NodeName=n1 Weight=9",
        "update PartitionName=batch State=DOWN",
        "create PartitionName=mine Nodes=n1",
        "delete PartitionName=batch",
        "reconfigure",
        "shutdown",
        "shutdown slurmctld",
        "setdebug quiet",
    ):
        done = cluster.run("scontrol", *words.split(), user="bob")
        assert done.returncode == 1, words
        assert re.search("Invalid user id|Permission denied", done.stderr), words
    assert (show(cluster, "partition"), value(show(cluster, "node", "n1"), "State")) == before


@pytest.mark.root
def test_root_with_uid_has_only_that_users_rights(cluster):
    job = cluster.submit("-H", "--wrap", "true", user="alice")
    update = "update", f"JobId={job}", "Comment=set"
    assert cluster.run("scontrol", "-u", "bob", *update).returncode == 1
    assert cluster.field(job, "%k") == "(null)"
    cluster.out("scontrol", "-u", "alice", *update)
    assert cluster.field(job, "%k") == "set"


def test_a_filter_that_names_nothing_cancels_nothing(cluster):
    job = cluster.submit("--wrap", "sleep 300")
    cluster.wait_state(job, "RUNNING")
    cluster.write("hosts", "# none\n")
    filters = [[option, ""] for option in "-w -n -p -u -t".split()]
    for words in [*filters, ["-w", ","], ["-w", "./hosts"], ["-w", "n["], ["-t", "CD"], [","]]:
        cluster.run("scancel", *words)
        assert cluster.field(job, "%T") == "RUNNING", words
    cluster.run("scancel", "-i", job, input="")
    cluster.run("scancel", "-i", "-n", "other", job, input="y\n")
    cluster.run("scancel", f"{job}.0")
    assert cluster.field(job, "%T") == "RUNNING"
    cluster.write("hosts", "\ufeffn1\r\nn2\r\n")
    cluster.out("scancel", "-w", "./hosts")
    cluster.wait_state(job, "CANCELLED")


def test_scancel_takes_more_jobs_than_one_request_holds(make_cluster):
    cluster = make_cluster("MaxArraySize=3000")
    array = cluster.submit("-H", "-a", "0-2500", "--wrap", "true")
    cluster.out("scancel", *(f"{array}_{task}" for task in range(2500)))
    assert cluster.out("squeue", "-h", "-r", "-o", "%i") == f"{array}_2500"


def test_updates_keep_what_they_do_not_name(make_cluster):
    nodes = "NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:2,nic:2"
    cluster = make_cluster("GresTypes=gpu,nic", nodes)
    array = cluster.submit("-H", "-a1-3", "--gpus=1", "--gres=nic", "--extra=kept", "--wrap=true")
    cluster.out("scontrol", "update", f"JobId={array}_2", "Extra=own")
    cluster.out("scontrol", "update", f"JobId={array}", "Gres=nic:2")
    for task, extra in (1, "kept"), (2, "own"):
        record = show(cluster, "job", f"{array}_{task}")
        shown = [value(record, key) for key in ("Extra", "TresPerJob", "TresPerNode")]
        assert shown == [extra, "gres/gpu:1", "gres/nic:2"]


def test_an_update_leaves_an_lsf_job_able_to_run(make_cluster):
    cluster = make_cluster("Licenses=matlab:1")
    job = re.search(r"<(\d+)>", cluster.out("bsub", "-H", "-o", "out", "echo $LSB_JOBID >id"))[1]
    assert "not supported" in cluster.run("scontrol", "update", f"job={job}", "Extra=x").stderr
    cluster.out("scontrol", "update", f"job={job}", "Licenses=matlab")
    assert value(show(cluster, "job", job), "Licenses") == "matlab:1"
    cluster.out("scontrol", "release", job)
    assert cluster.wait_file("id") == f"{job}\n"


def test_a_nodes_devices_survive_an_update_of_its_gres(make_cluster):
    nodes = "NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:1"
    files = {"gres.conf": "Name=gpu File=/dev/null\n"}
    cluster = make_cluster("GresTypes=gpu,nic", nodes, files=files)
    assert cluster.run("scontrol", "update", "NodeName=n1", "Gres=gpu:2").returncode == 1
    cluster.out("scontrol", "update", "NodeName=n1", "Gres=gpu:1,nic:3")
    cluster.submit("--gres=gpu,nic:3", "--wrap", "echo $CUDA_VISIBLE_DEVICES >devices")
    assert cluster.wait_file("devices") == "0\n"


def test_users_text_forges_no_line(cluster):
    text = "x\n   JobState=RUNNING\x1b[2J"
    job = cluster.submit("-H", "-J", text, "--comment", text, "--wrap", "true")
    shown = cluster.out("scontrol", "show", "job", job)
    shown += cluster.out("scancel", "-i", job, input="n\n")
    assert "\x1b" not in shown
    assert re.findall(r"^ *JobState=(\w+)", shown, re.MULTILINE) == ["PENDING"]
    assert json.loads(cluster.out("scontrol", "--json", "show", "job"))["jobs"][0]["name"] == text


def test_the_written_configuration_gives_the_same_cluster(make_cluster):
    nodes = "NodeName=n[1-2] Sockets=2 CoresPerSocket=2 RealMemory=4000 Features=a,b Gres=nic:2"
    cluster = make_cluster("GresTypes=nic\nLicenses=matlab:2\nNodeSet=first Nodes=n1", nodes)
    cluster.out("scontrol", "update", "NodeName=n2", "Weight=7", "Comment=rack #3, a\\b")
    rules = "Nodes=first MaxTime=90 DenyAccounts=a,b JobDefaults=DefCpuPerGPU=2 MaxMemPerCPU=900"
    cluster.out("scontrol", "create", "PartitionName=extra", *rules.split())

    def describe():
        settings = re.sub("as of .*", "", show(cluster, "config"))
        nodes = re.sub(r"(CPULoad|FreeMem|LastBusyTime)=\S+", "", show(cluster, "node"))
        return settings.splitlines(), nodes, show(cluster, "partition")

    before = describe()
    path = cluster.out("scontrol", "write", "config", "saved").split()[-1]
    cluster.conf.write_text(cluster.read(path))
    cluster.out("scontrol", "reconfigure")
    assert describe() == before


def test_processes_are_found_by_ancestry_and_not_by_their_variables(cluster):
    job = cluster.submit("--wrap", "env -i setsid sleep 300 & echo $$ $! >pids; wait")
    script, child = cluster.wait_file("pids").split()
    rows = [line.split() for line in cluster.out("scontrol", "listpids").splitlines()[1:]]
    assert {pid: rest for pid, *rest in rows} == {
        script: [job, "batch", "0", "0"],
        child: [job, "batch", "-", "-"],
    }
    assert cluster.out("scontrol", "pidinfo", child).startswith(f"Slurm job id {job} ends at")
    with cluster.popen("sleep", 300, env={"SLURM_JOB_ID": job}) as outsider:
        done = cluster.run("scontrol", "pidinfo", outsider.pid)
        outsider.kill()
    assert (done.returncode, done.stdout) == (1, "")


def test_a_steps_processes_are_listed_under_it(cluster):
    job = cluster.submit("--wrap", "srun sh -c 'echo $$ >pid; exec sleep 300'")
    task = cluster.wait_file("pid").strip()
    rows = cluster.out("scontrol", "listpids", f"{job}.0").splitlines()[1:]
    assert [row.split() for row in rows] == [[task, job, "0", "-", "-"]]
    assert task in cluster.out("scontrol", "listpids", job).split()
    assert task not in cluster.out("scontrol", "listpids", f"{job}.batch").split()


def test_wait_job_returns_once_the_job_starts(cluster):
    job = cluster.submit("-H", "--wrap", "sleep 300")
    with cluster.popen("scontrol", "wait_job", job) as waiter:
        cluster.out("scontrol", "release", job)
        assert waiter.communicate()[1] == f"scontrol: Nodes are ready for job {job}\n"


def test_top_orders_jobs_as_they_are_listed(make_cluster):
    cluster = make_cluster("SchedulerParameters=enable_user_top", "NodeName=n1 RealMemory=400")
    blocker = cluster.submit("--wrap", "sleep 300")
    a, b, c = (cluster.submit("--wrap", f"echo {name} >>order") for name in "abc")
    cluster.out("scontrol", "top", f"{c},{b}")
    cluster.out("scancel", blocker)
    cluster.wait_state(a, "COMPLETED")
    assert cluster.read("order").split() == ["c", "b", "a"]


def test_shutdown_and_what_commands_say_afterwards(make_cluster):
    cluster = make_cluster("MessageTimeout=3")
    cluster.out("scontrol", "setdebug", "debug")
    assert re.search("SlurmctldDebug += debug\n", show(cluster, "config"))
    daemons = [cluster.pid(), cluster.pid("n1"), cluster.pid("n2")]
    cluster.out("scontrol", "shutdown")
    wait_until(lambda: not any(map(is_running, daemons)), "the daemons have ended")
    done = cluster.run("scontrol", "ping")
    assert (done.returncode, done.stdout.split()[-1]) == (1, "DOWN")
    commands = ["scontrol show job", "scontrol hold 1", "scancel 1", "scancel --me"]
    for process in [cluster.popen(*command.split()) for command in commands]:
        errors = process.communicate()[1]
        assert process.returncode != 0
        assert "Unable to contact slurm controller" in errors and "crane up" in errors


@pytest.mark.parametrize("words", ["abort", "create res=r bu=1"])
def test_what_is_lacking_is_named(cluster, words):
    done = cluster.run("scontrol", *words.split())
    assert done.returncode == 1
    assert "Crane does not support" in done.stderr


def test_commands_from_a_file_as_windows_saves_it(shell):
    text = '\ufeffshow hostnames "n[1-2]"\r\n\r\n  # a comment\r!!\r\nQUIT\r\n'
    done = shell.run("scontrol", input=text)
    answers = [line for line in done.stdout.splitlines() if not line.startswith("scontrol:")]
    assert (answers, done.stderr, done.returncode) == (["n1", "n2", "n1", "n2"], "", 0)


def test_a_list_cancels_exactly_the_tasks_that_it_names(cluster):
    chance = random.Random(1)
    for _ in range(10):
        array = cluster.submit("-H", "-a", "0-29", "--wrap", "true")
        groups = [chance.sample(range(40), chance.randint(1, 4)) for _ in range(5)]
        words = [f"{array}_[{','.join(map(str, group))}]" for group in groups]
        cluster.out("scancel", ",".join(words[:3]), *words[3:])
        left = cluster.out("squeue", "-h", "-r", "-j", array, "-o", "%K").split()
        assert set(map(int, left)) == set(range(30)).difference(*groups)


def test_garbled_commands_get_answers_and_crash_nothing(cluster):
    cluster.submit("-H", "-a", "1-4", "--wrap", "true")
    cluster.submit("--wrap", "sleep 300")
    starts = "update job=1|update job=2|update job=1_2|update name=wrap|update node=n2"
    starts += "|update part=batch"
    starts += "|create part=p|delete|show|show job|show step|show node|hold|top|notify|listpids"
    keys = "Gres TresPerTask MemPerTres NumCPUs NumNodes TimeLimit EndTime Switches Features Nice "
    keys += "Dependency Licenses Partition Nodes NodeAddr JobDefaults State Weight MaxTime CoreSpec"
    pieces = ["", *"1 0 - + = , [ ] _ : * @ . n1 gpu cpu= ALL 4294967296 %s é".split()]
    chance = random.Random(1)

    def word():
        key = chance.choice(keys.split()) + chance.choice(["=", "=", "=", "+=", "-=", ""])
        text = "".join(chance.choices(pieces, k=chance.randint(0, 4)))
        return key + text if chance.random() < 0.8 else text

    lines = [f"{chance.choice(starts.split('|'))} {word()} {word() * (n % 2)}" for n in range(1500)]
    done = cluster.run("scontrol", input="\n".join([*lines, "ping\n"]))
    assert (done.returncode, done.stdout.splitlines()[-2].split()[-1]) == (0, "UP"), done.stderr
    assert "CRITICAL" not in done.stderr
