"""A real sshd with pam_crane.so, and UsePAM, on a machine made of namespaces."""

import subprocess
import uuid

import pytest

import cgroups
from harness import PREFIX, SOURCE, is_running, wait_until
from network import Network

pytestmark = pytest.mark.root

SSHD = SOURCE / "build-sshd/usr/sbin/sshd"  # which the suite unpacks
SLURM_CONF = """\
ClusterName=c{name}
SlurmctldHost=node(127.0.0.1)
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool
SlurmdLogFile={dir}/agent.log
SlurmctldLogFile={dir}/controller.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
NodeName=node NodeAddr=127.0.0.1 CPUs=4 RealMemory=1000
PartitionName=all Nodes=ALL Default=YES DefMemPerCPU=100
"""
SSHD_CONF = """\
ListenAddress 127.0.0.1
HostKey {dir}/key
AuthorizedKeysFile {dir}/key.pub
StrictModes no
UsePAM yes
PidFile /run/sshd.pid
"""
MODULE = f"{PREFIX}/lib/security/pam_crane.so"
PERMIT = "auth required pam_permit.so\naccount required pam_permit.so\n"


class Node:
    def __init__(self, network, conf, files):
        self.machine = machine = network.add("node")
        services = network.dir / "pam.d"
        services.mkdir()
        (services / "sshd").write_text(
            f"{PERMIT}account required {MODULE}\n"
            f"session required pam_permit.so\nsession required {MODULE}\n"
        )
        text = SLURM_CONF.format(name=uuid.uuid4().hex[:8], dir=network.dir) + conf
        for name, content in {"slurm.conf": text, "sshd_config": SSHD_CONF, **files}.items():
            (network.dir / name).write_text(content.format(dir=network.dir))
        machine.env["SLURM_CONF"] = str(network.dir / "slurm.conf")
        machine.out("mount", "--bind", services, "/etc/pam.d")
        machine.out("cranectld")
        machine.out("craned")

    def start_sshd(self):
        machine = self.machine
        users = machine.dir / "passwd"
        users.write_text(machine.out("cat", "/etc/passwd") + "\nsshd:x:65533:65534::/:/bin/false\n")
        machine.out("umount", "/etc/passwd")  # the tests' own copy, which cannot be covered
        machine.out("mount", "--bind", users, "/etc/passwd")
        machine.out("mkdir", "/run/sshd")
        machine.out("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", machine.dir / "key")
        options = ["-f", machine.dir / "sshd_config", "-E", machine.dir / "sshd.log"]
        machine.popen(SSHD, "-D", *options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(machine.path("/run/sshd.pid").exists)

    def ssh(self, user, command):
        options = ["BatchMode=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"]
        words = [word for option in options for word in ("-o", option)]
        key = self.machine.dir / "key"
        return ["ssh", "-F", "none", *words, "-i", key, f"{user}@127.0.0.1", command]


@pytest.fixture
def make_node():
    if reason := cgroups.why_unusable():
        pytest.skip(reason)
    with Network("ipv4") as network:
        yield lambda conf, files=None: Node(network, conf, files or {})
        network.print_logs()
        network.machines[0].out("scancel", "-p", "all")
        network.machines[0].wait_empty()


@pytest.mark.parametrize("flags, step", [("PrologFlags=Contain", "extern"), ("", "batch")])
def test_a_login_needs_a_job_lands_in_its_cgroup_and_ends_with_it(make_node, flags, step):
    node = make_node(flags, {"cgroup.conf": "ConstrainRAMSpace=yes\n"})
    machine = node.machine
    node.start_sshd()
    refused = machine.run(*node.ssh("alice", "echo in"))
    assert (refused.returncode, refused.stdout) == (255, "")
    assert "you have no active jobs on this node" in refused.stderr
    assert machine.out(*node.ssh("root", "echo in")) == "in"

    job = machine.submit("--wrap", "echo >running; sleep 1000", user="alice")
    machine.wait_file("running")
    assert machine.run(*node.ssh("bob", "true")).returncode == 255
    command = f"cd {machine.work}; cat /proc/self/cgroup >where; echo $$ >pid; exec sleep 1000"
    with machine.popen(*node.ssh("alice", command)) as login:
        shell = int(machine.wait_file("pid"))
        where = machine.read("where")
        assert f"/job_{job}." in where and f"/step_{step}\n" in where
        machine.out("scancel", job)
        assert login.wait(60) == 255
    machine.wait_empty()
    assert not is_running(shell)
    assert machine.run(*node.ssh("alice", "true")).returncode == 255


def test_a_login_to_a_bare_allocation_sees_its_private_directories(make_node):
    private = {"job_container.conf": "BasePath=/run/jobs AutoBasePath=true Dirs=/var/tmp\n"}
    node = make_node("JobContainerType=job_container/tmpfs\nPrologFlags=Contain", private)
    machine = node.machine
    node.start_sshd()
    machine.out("salloc", "--no-shell", user="alice")
    assert machine.out(*node.ssh("alice", "touch /var/tmp/mine; echo $SLURM_JOB_ID")) == "1"
    assert machine.out("srun", "--jobid=1", "ls", "/var/tmp", user="alice") == "mine"


def test_jobs_run_in_a_session_of_the_service_slurm(make_node):
    service = (
        f"{PERMIT}session required pam_succeed_if.so user != bob\n"
        "session required pam_limits.so conf={dir}/limits\n"
        "session required pam_exec.so {dir}/work/note\n"
    )
    files = {"pam.d/slurm": service, "limits": "alice hard nofile 321\n"}
    machine = make_node("UsePAM=1", files).machine
    machine.write("note", f"#!/bin/sh\necho $PAM_TYPE $PAM_USER >>{machine.work}/log\n", 0o755)
    limit = "ulimit -Hn"
    machine.submit("-W", "-o", "out", "--wrap", limit, user="alice")
    assert machine.read("out") == "321\n"
    assert machine.read("log") == "open_session alice\nclose_session alice\n"
    assert machine.out("srun", "sh", "-c", limit, user="alice") == "321"
    assert machine.out("srun", "sh", "-c", limit, user="carol") != "321"
    assert "PAM opens no session" in machine.run("srun", "true", user="bob").stderr
