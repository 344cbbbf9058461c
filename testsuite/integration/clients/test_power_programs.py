"""The example programs that switch nodes, run by a real controller with the real tools."""

import contextlib

import machines
import pytest

from harness import PREFIX, SOURCE
from site_scripts import wait_lines, wait_node

CLOUD = "NodeName=c[1-2] CPUs=2 RealMemory=400 State=CLOUD"
INSTALLED = PREFIX / "share/crane/etc/power"
EXAMPLES = INSTALLED if (PREFIX / "share/crane").exists() else SOURCE / "etc/power"


@pytest.fixture
def switched(make_cluster):
    """Gives a cluster, not yet started, whose nodes one of the examples switches."""
    with contextlib.ExitStack() as stack:

        def make(example):
            cluster = make_cluster(nodes=CLOUD, start=False)
            conf = "SuspendTime=1\nSuspendTimeout=1\nResumeTimeout=600\n"
            for key, name in ("ResumeProgram", "power-on"), ("SuspendProgram", "power-off"):
                (cluster.dir / name).symlink_to(EXAMPLES / example)
                conf += f"{key}={cluster.dir / name}\n"
            machines.wire_up(cluster)
            settings = f"PATH={cluster.env['PATH']}\n" + getattr(machines, example)(cluster, stack)
            cluster.configure(conf, CLOUD, files={"power.conf": settings})
            return cluster

        yield make


@pytest.mark.parametrize(
    "example",
    [pytest.param("ipmi", marks=pytest.mark.essential), "redfish", "ec2", "sleep"],
)
def test_nodes_are_switched_on_for_a_job_and_off_after_it(switched, example):
    cluster = switched(example)
    cluster.out("cranectld", "-f", cluster.conf, "--dir", cluster.state)
    where = cluster.out("srun", "-N2", "printenv", "SLURMD_NODENAME")
    assert sorted(where.split()) == ["c1", "c2"]
    wait_node(cluster, "c[1-2]", "idle~")
    assert sorted(wait_lines(cluster, "pressed", 4)) == ["c1 off", "c1 on", "c2 off", "c2 on"]


def test_a_wrong_password_switches_nothing_and_names_the_nodes(switched):
    cluster = switched("redfish")
    cluster.write("netrc", "default login power password wrong\n")
    done = cluster.run("../power-on", "c[1-2]")
    assert done.returncode == 1
    assert "cannot power c1 on" in done.stderr and "cannot power c2 on" in done.stderr
    assert not (cluster.work / "pressed").exists()


def test_a_node_with_no_instance_does_not_hold_up_the_others(switched):
    cluster = switched("ec2")
    done = cluster.run("../power-on", "c[2-3]")
    assert (done.returncode, done.stderr) == (1, "c2,c3: found 1 instances\n")
    assert cluster.read("pressed") == "c2 on\n"
