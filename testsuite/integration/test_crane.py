"""crane up, down, status and env."""

import os
import re
import signal
import socket
from pathlib import Path

import pytest

from harness import is_running, wait_until

HOST = socket.gethostname().split(".")[0]
PERSONAL_DIR = f".local/state/crane/{HOST}"
SITE_CONF = Path("/etc/slurm/slurm.conf")


@pytest.fixture
def home(shell):
    """A user's shell, in which there is no personal cluster yet."""
    if SITE_CONF.exists():
        pytest.skip(f"{SITE_CONF} hides personal clusters")
    yield shell
    shell.run("crane", "down")


def pid_of(shell, daemon):
    return int(shell.read(f"{PERSONAL_DIR}/{daemon}.pid"))


def test_command_line(shell):
    assert re.fullmatch(r"Crane \d+\.\d+\.\d+", shell.out("crane", "--version"))
    verbs = re.findall(r"^  (\w+) ", shell.out("crane", "--help"), re.MULTILINE)
    assert {"up", "down", "status", "env", "migrate", "why"} < set(verbs)
    for verb in verbs:
        assert shell.out("crane", verb, "--help").startswith(f"Usage: crane {verb} ")
    for words, cause in (
        ([], "Usage"),
        (["sideways"], 'no command "sideways"'),
        (["up", "--colour"], "unrecognized option"),
        (["up", "now"], 'no argument such as "now"'),
        (["up", "--nodes", "0"], "from 1 to 256"),
        (["up", "--nodes", "2", "--conf", "x"], "--nodes is for a personal cluster"),
        (["why"], "usage: crane why JOB"),
        (["why", "1x"], '"1x" is not a job'),
    ):
        done = shell.run("crane", *words)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
    assert not list(shell.work.iterdir())


def test_without_a_cluster_everything_says_how_to_start_one(home):
    for command in (["squeue"], ["crane", "why", "1"], ["crane", "status"]):
        done = home.run(*command)
        assert done.returncode == 1 and "crane up" in done.stdout + done.stderr
    assert home.out("crane", "down") == "No cluster is running."


def test_a_personal_cluster_is_this_machine_and_runs_jobs(home):
    up = home.run("crane", "up")
    assert (up.returncode, up.stderr) == (0, "") and "eval" not in up.stdout
    mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    cpus = len(os.sched_getaffinity(0))
    assert home.out("sinfo", "-h", "-o", "%N %c %m %t") == f"{HOST} {cpus} {mib} idle"
    home.out("sbatch", "-W", "-o", "out", "--wrap", "squeue -h -o %T")
    assert home.read("out") == "RUNNING\n"

    daemons = [pid_of(home, "cranectld"), pid_of(home, f"craned-{HOST}")]
    assert not re.search(rf"pid=({daemons[0]}|{daemons[1]}),", home.out("ss", "-Hltunp"))
    *pids, accounting, gateway = re.findall(r"pid (\d+)", home.out("crane", "status"))
    assert pids == [str(n) for n in daemons]
    assert not re.search(rf"pid=({accounting}|{gateway}),", home.out("ss", "-Hltunp"))
    assert home.out("sacct", "-nPX", "-o", "State") == "COMPLETED"
    assert "already up" in home.out("crane", "up")

    home.out("crane", "down")
    wait_until(lambda: not home.processes(), "nothing is left")
    assert home.run("crane", "status").returncode == 1
    assert "crane up" in home.run("squeue").stderr
    assert "already down" in home.out("crane", "down")


def test_a_personal_cluster_has_the_processors_that_it_may_use(home):
    home.out("taskset", "-c", min(os.sched_getaffinity(0)), "crane", "up")
    assert home.out("sinfo", "-h", "-o", "%c") == "1"


def test_extra_nodes_last_while_jobs_need_them(home):
    home.out("crane", "up")
    home.out("crane", "up", "--nodes", "3")
    home.out("sbatch", "-W", "-N3", "-o", "out", "--wrap", "echo $SLURM_JOB_NODELIST")
    assert home.read("out") == "n[1-3]\n"
    home.out("sbatch", "-H", "-N3", "--wrap", "true")
    refused = home.run("crane", "up", "--nodes", "2")
    assert refused.returncode == 1 and "crane down --cancel" in refused.stderr
    assert "1 pending" in home.out("crane", "down")
    assert "3 nodes" in home.out("crane", "up")
    home.out("crane", "down", "--cancel")
    assert "1 node," in home.out("crane", "up")
    assert home.out("squeue", "-h") == ""


def test_edits_to_a_personal_cluster_are_kept(home):
    home.out("crane", "up")
    home.out("crane", "down")
    conf = f"{PERSONAL_DIR}/slurm.conf"
    home.write(conf, home.read(conf) + "PartitionName=mine Nodes=ALL\n")
    home.out("crane", "up")
    assert home.out("sinfo", "-h", "-o", "%R").split() == ["batch", "mine"]


def test_simultaneous_starts_make_one_cluster(home):
    starts = [home.popen("crane", "up") for _ in range(4)]
    assert [(start.communicate()[1], start.returncode) for start in starts] == [("", 0)] * 4
    home.out("sbatch", "-W", "--wrap", "true")


def test_env_reveals_a_hidden_personal_cluster(cluster):
    place = cluster.work / "it's mine"
    try:
        advice = cluster.out("crane", "up", "--dir", place)
        command = re.search(r'eval "\$\(.*\)"', advice)[0]
        assert cluster.out("bash", "-c", f"{command}; sinfo -h -o %N") == HOST
        assert cluster.out("sinfo", "-h", "-o", "%N") == "n[1-2]"
    finally:
        cluster.out("crane", "down", "--dir", place)


def test_up_starts_only_what_is_missing(cluster):
    before = {name: cluster.pid(name) for name in ("controller", "n1", "n2")}
    cluster.kill("n2")
    status = cluster.crane("status")
    assert status.returncode == 1 and re.search(r"node n2 +not running", status.stdout)
    cluster.up()
    assert [name for name in before if cluster.pid(name) != before[name]] == ["n2"]
    cluster.restart("controller")
    assert cluster.pid("n1") == before["n1"]
    assert cluster.out("sinfo", "-h", "-o", "%N %t") == "n[1-2] idle"
    assert cluster.crane("status").returncode == 0


def test_only_this_machines_nodes_are_started(make_cluster):
    far = "NodeName=far NodeHostname=far NodeAddr=127.0.9.9\nNodeName=later State=FUTURE"
    cluster = make_cluster(nodes=f"NodeName=n1\n{far}")
    assert sorted(file.stem for file in cluster.dir.glob("*.pid")) == ["controller", "n1"]


def test_either_option_names_a_running_cluster(cluster):
    unset = {"SLURM_CONF": None}
    expected = cluster.crane("status").stdout.rstrip()
    assert cluster.out("crane", "status") == expected
    assert cluster.out("crane", "status", "--dir", cluster.state, env=unset) == expected
    assert cluster.out("crane", "status", "--conf", cluster.conf, env=unset) == expected


def test_a_second_state_directory_is_refused(cluster):
    for verb in ("up", "down"):
        done = cluster.run("crane", verb, "--conf", cluster.conf, "--dir", cluster.dir / "other")
        assert done.returncode == 1 and "cluster test" in done.stderr
    assert cluster.crane("status").returncode == 0


def test_jobs_outlive_down(cluster):
    job = cluster.submit("--wrap", "echo >started; until [ -e end ]; do sleep 0.05; done")
    cluster.wait_file("started")
    assert "1 running" in cluster.crane("down").stdout
    cluster.write("end", "")
    cluster.up()
    cluster.wait_state(job, "COMPLETED")


def test_down_ends_stopped_daemons_and_those_of_former_nodes(cluster):
    daemons = [cluster.pid(name) for name in ("controller", "n1", "n2")]
    cluster.configure(nodes="NodeName=n1")
    os.kill(daemons[1], signal.SIGSTOP)
    assert cluster.crane("down").returncode == 0
    wait_until(lambda: not any(map(is_running, daemons)), "the daemons have ended")


def test_a_stale_pid_file_is_not_believed(make_cluster):
    cluster = make_cluster(start=False)
    with cluster.popen("sleep", "100") as bystander:
        (cluster.dir / "controller.pid").write_text(f"{bystander.pid}\n")
        assert cluster.crane("down").returncode == 0
        cluster.up()
        assert bystander.poll() is None and cluster.pid() != bystander.pid
        bystander.kill()


def test_a_daemon_that_cannot_start_gives_its_cause(make_cluster):
    cluster = make_cluster("SlurmdLogFile=work", start=False)  # which is a directory
    done = cluster.crane("up")
    assert done.returncode == 1
    assert f"{cluster.work}: " in done.stderr and "node n1 did not start" in done.stderr


def test_a_drained_node_is_named(make_cluster):
    cluster = make_cluster(nodes="NodeName=n1 State=DRAIN Reason=fan", start=False)
    done = cluster.crane("up")
    assert done.returncode == 0 and "node n1 is drained: fan" in done.stderr


@pytest.mark.root
def test_a_personal_cluster_needs_no_root_and_serves_only_its_owner(home):
    try:
        home.out("crane", "up", user="alice")
        home.out("sbatch", "-W", "-o", "out", "--wrap", "id -un", user="alice")
        assert home.read("out") == "alice\n"
        run_dir = re.search(r"/tmp/crane-62001-\w+", home.out("ss", "-Hlx"))[0]
        for user in ("bob", None):
            assert home.run("squeue", user=user, env={"CRANE_CLUSTER": run_dir}).returncode == 1
    finally:
        home.run("crane", "down", user="alice")


@pytest.mark.root
def test_a_user_can_try_a_sites_configuration(shell):
    conf = shell.write(
        "slurm.conf",
        "ClusterName=site\nSlurmctldHost=head\nSlurmUser=no-such-user\n"
        f"SlurmctldLogFile={shell.dir}/closed/log\nSlurmdPidFile={shell.dir}/pid\n"
        f"NodeName={HOST}\nPartitionName=p Nodes=ALL Default=YES\n",
    )
    alice = {"user": "alice", "env": {"SLURM_CONF": conf}}
    try:
        shell.out("crane", "up", "--conf", conf, "--dir", "mine", **alice)
        shell.out("sbatch", "-W", "--wrap", "true", **alice)
        assert (shell.work / "mine/cranectld.log").exists()
    finally:
        shell.out("crane", "down", **alice)


@pytest.mark.root
def test_another_user_sees_the_status_and_cannot_stop_it(cluster):
    assert re.search(r"node n1 +running", cluster.out("crane", "status", user="alice"))
    done = cluster.run("crane", "down", user="alice")
    assert done.returncode == 1 and "another user's" in done.stderr
    assert cluster.crane("status").returncode == 0


@pytest.mark.root
def test_an_owner_with_no_account_can_name_their_jobs(home):
    nameless = ("setpriv", "--reuid=47123", "--regid=47123", "--clear-groups")
    home.out(*nameless, "crane", "up")
    try:
        job = home.out(*nameless, "sbatch", "--parsable", "-H", "--wrap", "true")
        assert home.out(*nameless, "squeue", "-h", "-u", "47123", "-o", "%i") == job
        home.out(*nameless, "scancel", "--me")
        assert home.out(*nameless, "squeue", "-h") == ""
    finally:
        home.run(*nameless, "crane", "down")
