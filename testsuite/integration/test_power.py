"""Nodes that are powered down and up, rebooted, made and deleted, with real agents."""

import json

import pytest

from harness import wait_until
from site_scripts import node_state, scripted, until, wait_lines, wait_node, wait_why

CLOUD = "NodeName=c[1-2] CPUs=2 RealMemory=400 State=CLOUD"
AGENT = "craned -f $SLURM_CONF --dir ../state"
EACH = "for node in $(scontrol show hostnames $1); do"
STOP = "kill $(cat ../$node.pid); while [ -e ../$node.pid ]; do sleep 0.05; done"


def start_controller(cluster):
    cluster.out("cranectld", "-f", cluster.conf, "--dir", cluster.state)


def start_agent(cluster, *words):
    return cluster.run("craned", "-f", cluster.conf, "--dir", cluster.state, *words)


def test_cloud_nodes_are_started_for_a_job_and_stopped_after_it(make_cluster):
    cluster = scripted(
        make_cluster,
        "SuspendTime=1\nSuspendTimeout=1\nResumeTimeout=600",
        nodes=CLOUD,
        start=False,
        SuspendProgram=f"{EACH} {STOP}; done; echo down $1 >>log",
        ResumeProgram=f"""cp $SLURM_RESUME_FILE jobs; [ -e log ] || first=yes; echo up $1 >>log
            [ -z "$first" ] || exit; {until('go')}
            {EACH} {AGENT} -N $node; done""",
    )
    start_controller(cluster)
    assert cluster.out("sinfo", "-h", "-o", "%N %T") == "c[1-2] idle~"
    job = cluster.submit("-N2", "--wrap", "srun printenv SLURMD_NODENAME | sort >where")
    wait_lines(cluster, "log", 1)
    assert cluster.field(job, "%T") == "CONFIGURING"
    assert node_state(cluster, "c1") == "mixed#|none"
    waking = json.loads(cluster.read("jobs"))
    assert waking["all_nodes_resume"] == "c[1-2]"
    assert [(one["job_id"], one["nodes_resume"]) for one in waking["jobs"]] == [(1, "c[1-2]")]

    cluster.kill()
    start_controller(cluster)
    assert wait_lines(cluster, "log", 2) == ["up c[1-2]"] * 2
    wait_why(cluster, job, "waits for c[1-2] to power up")
    cluster.write("go", "")
    cluster.wait_state(job, "COMPLETED")
    assert cluster.read("where") == "c1\nc2\n"
    wait_node(cluster, "c[1-2]", "idle~")
    assert wait_lines(cluster, "log", 3)[2] == "down c[1-2]"
    assert cluster.out("srun", "-w", "c2", "printenv", "SLURMD_NODENAME") == "c2"


def test_a_warm_node_takes_a_job_and_another_is_woken_in_its_place(make_cluster):
    cluster = scripted(
        make_cluster,
        "SuspendTime=0\nSuspendTimeout=1\nResumeTimeout=600",
        nodes="NodeName=c[1-3] CPUs=2 RealMemory=400 State=CLOUD",
        files={"crane.conf": "PowerWarmNodes=1\nPowerReserve=0\n"},
        start=False,
        SuspendProgram=f"{EACH} {STOP}; done; echo down >>log",
        ResumeProgram=f"echo up $1 >>log; {EACH} {AGENT} -N $node; done",
    )
    start_controller(cluster)
    wait_node(cluster, "c1", "idle")
    jobs = [cluster.submit("--mem=10", "--wrap", until("go")) for _ in range(2)]
    for job in jobs:
        cluster.wait_state(job, "RUNNING")
        assert cluster.field(job, "%N") == "c1"
    wait_node(cluster, "c2", "idle")
    assert cluster.read("log").startswith("up c1\nup c2\n")
    cluster.write("go", "")

    def states():
        return sorted(cluster.out("sinfo", "-hNo", "%T").split())

    wait_until(lambda: states() == ["idle", "idle~", "idle~"], "one node is left up")


def test_a_forecast_that_can_switch_nothing_is_reported(make_cluster):
    cluster = make_cluster(files={"crane.conf": "PowerForecast=YES\n"})
    assert "PowerForecast has no effect without SuspendProgram" in cluster.log()


def test_a_job_leaves_a_node_that_does_not_come_up(make_cluster):
    cluster = scripted(
        make_cluster,
        "SuspendTime=600\nResumeTimeout=600\nPartitionName=quick Nodes=c1 ResumeTimeout=1",
        nodes=CLOUD,
        start=False,
        SuspendProgram="true",
        ResumeProgram=f"[ $1 = c1 ] || {AGENT} -N $1",
        ResumeFailProgram="echo $1 >>failed",
    )
    start_controller(cluster)
    job = cluster.submit("--wrap", "echo $SLURMD_NODENAME >where")
    cluster.wait_state(job, "COMPLETED")
    assert cluster.read("where") == "c2\n"
    assert wait_lines(cluster, "failed", 1) == ["c1"]
    assert node_state(cluster, "c1") == "down~|ResumeTimeout reached"
    cluster.out("scontrol", "update", "NodeName=c1", "State=RESUME")
    assert cluster.out("srun", "printenv", "SLURMD_NODENAME") == "c2", "it is up, and c1 is not"


def test_exclusions_change_at_run_time(make_cluster):
    cluster = scripted(
        make_cluster,
        "SuspendTime=0\nSuspendTimeout=600\nSuspendExcNodes=n[1-2]",
        SuspendProgram="echo $1 >>log",
        ResumeProgram="true",
    )
    cluster.out("scontrol", "update", "SuspendExcNodes-=n2")
    assert wait_lines(cluster, "log", 1) == ["n2"]
    assert "SuspendExcNodes         = n1\n" in cluster.out("scontrol", "show", "config")
    assert cluster.run("scontrol", "update", "SuspendExcStates=asleep").returncode == 1
    assert node_state(cluster, "n1") == "idle|none"


@pytest.mark.parametrize("from_controller", [False, True])
def test_a_node_reboots_once_its_job_has_ended(make_cluster, from_controller):
    conf = "SlurmctldParameters=reboot_from_controller" * from_controller
    cluster = scripted(
        make_cluster,
        f"ReturnToService=0\nResumeTimeout=600\n{conf}",
        RebootProgram="echo reboot $1 >>log",
    )
    job = cluster.submit("-w", "n1", "--wrap", f"{until('go')}; echo job >>log")
    cluster.wait_state(job, "RUNNING")
    cluster.out("scontrol", "reboot", "ASAP", "n1")
    later = cluster.submit("-w", "n1", "--wrap", "echo later >>log")
    cluster.write("go", "")
    wait_lines(cluster, "log", 2)
    cluster.restart()
    assert node_state(cluster, "n1") == "reboot^|Reboot ASAP : reboot issued"
    cluster.kill("n1")
    assert start_agent(cluster, "-N", "n1", "-b").returncode == 0
    cluster.wait_state(later, "COMPLETED")
    assert cluster.read("log") == f"job\nreboot{' n1' * from_controller}\nlater\n"
    assert node_state(cluster, "n1") == "idle|none"


def test_a_job_can_have_its_node_rebooted_first(make_cluster):
    cluster = scripted(make_cluster, "ResumeTimeout=600", RebootProgram="echo reboot >>log")
    job = cluster.submit("--reboot", "-w", "n1", "--wrap", "echo job >>log")
    wait_lines(cluster, "log", 1)
    assert cluster.field(job, "%T") == "CONFIGURING"
    cluster.kill("n1")
    assert start_agent(cluster, "-N", "n1", "-b").returncode == 0
    cluster.wait_state(job, "COMPLETED")
    assert cluster.read("log") == "reboot\njob\n"


def test_a_reboot_that_does_not_happen_takes_the_node_down(make_cluster):
    cluster = scripted(make_cluster, "ResumeTimeout=1", RebootProgram="true")
    cluster.out("scontrol", "reboot", "n2")
    wait_node(cluster, "n2", "down", "reboot requested : reboot timed out")


def test_what_is_made_at_run_time_outlasts_a_restart(make_cluster):
    future = "NodeName=n1 CPUs=1 RealMemory=400\nNodeName=f[1-2] RealMemory=400 State=FUTURE"
    cluster = make_cluster(
        "MaxNodeCount=5\nNodeSet=fast Feature=nvme\nPartitionName=io Nodes=fast", nodes=future
    )
    keys = "CPUs=3 RealMemory=500 Feature=nvme"
    assert start_agent(cluster, "-Z", "-N", "d1", "--conf", keys).returncode == 0
    assert "the feature none" in start_agent(cluster, "-Fnone").stderr
    assert start_agent(cluster, "-F").returncode == 0
    cluster.out("scontrol", "create", "NodeName=d2", "State=CLOUD")
    assert "MaxNodeCount" in start_agent(cluster, "-Z", "-N", "d3").stderr
    cluster.out("scontrol", "create", "PartitionName=extra", "Nodes=d1,f1")
    job = cluster.submit("-p", "extra", "-N2", "--wrap", f"{until('go')}; srun true")
    cluster.wait_state(job, "RUNNING")
    assert "busy" in cluster.run("scontrol", "delete", "NodeName=d1").stderr

    cluster.restart()
    cluster.write("go", "")
    cluster.wait_state(job, "COMPLETED")
    assert cluster.out("sinfo", "-h", "-p", "io", "-o", "%N %c %m") == "d1 3 500"
    assert "IDLE+DYNAMIC_FUTURE" in cluster.out("scontrol", "show", "node", "f1")
    cluster.out("scontrol", "reconfigure")
    assert cluster.out("sinfo", "-h", "-o", "%R %N") == "batch d[1-2],f1,n1\nio d1"
    cluster.out("scontrol", "delete", "NodeName=d[1-2]")
    assert cluster.out("sinfo", "-h", "-p", "batch", "-o", "%N") == "f1,n1"


def test_a_reconfiguration_can_keep_partitions_as_they_were_changed(make_cluster):
    cluster = make_cluster("ReconfigFlags=KeepPartState")
    cluster.out("scontrol", "update", "PartitionName=batch", "State=DOWN", "MaxTime=5")
    cluster.out("scontrol", "reconfigure")
    assert cluster.out("sinfo", "-h", "-o", "%a %l") == "down infinite"
