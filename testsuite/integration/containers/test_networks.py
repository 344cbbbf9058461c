"""Networks through CNI, and programs that start across pods."""

import os
import re
from pathlib import Path

import pytest

from harness import wait_until
from network import Network
from pods import SYSTEM

essential = pytest.mark.essential
OWN = "--container-network=account"
ADDRESS = "ip -o -4 address show eth0 | sed 's/.* inet \\([0-9.]*\\).*/\\1/'"
ALLREDUCE = Path(__file__).parents[1] / "mpi" / "allreduce.c"
TORCH = """\
import torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank() + 1])
dist.all_reduce(total)
print(f"rank {dist.get_rank()} of {dist.get_world_size()} sum {int(total)}\\n", end="")
"""
MACHINES_CONF = """\
ClusterName=test
SlurmctldHost=n1({first})
SlurmUser=root
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/spool/%n
SlurmctldPidFile={dir}/controller.pid
SlurmdPidFile={dir}/%h.pid
SlurmctldLogFile={dir}/controller.log
SlurmdLogFile={dir}/%h.log
SlurmdParameters=config_overrides
NodeName=n1 NodeAddr={first} CPUs=4
NodeName=n2 NodeAddr={second} CPUs=4
PartitionName=batch Nodes=ALL Default=YES
"""


def serve(site, account, text):
    """Starts a web server in a pod of that account, and returns its address."""
    script = f"mkdir /www; echo {text} >/www/index.html; httpd -p 8080 -h /www; {ADDRESS}"
    site.batch(f"{script}; sleep 1000", OWN, "-A", account, "-o", text)
    return site.wait_file(text).strip()


def fetch(address):
    return f"wget -qO- http://{address}:8080/"


def test_the_hosts_network_is_the_default(site):
    assert site.said("readlink /proc/self/ns/net") == os.readlink("/proc/self/ns/net")


@essential
def test_two_accounts_cannot_reach_each_other(site):
    serve(site, "physics", "first")  # it has the address that each account's first pod gets
    address = serve(site, "physics", "second")
    assert site.said(fetch(address), OWN, "-A", "physics", "-wn2", user="bob") == "second"
    stranger = site.sh(fetch(address), OWN, "-A", "chemistry", user="carol")
    assert stranger.stdout == "" and "No route to host" in stranger.stderr
    outside = site.sh(fetch(address), user="carol")
    assert outside.stdout == "" and "Network is unreachable" in outside.stderr


def test_further_attachments(site):
    site.out("ip", "link", "add", "vf0", "type", "veth", "peer", "name", "wire0", user=None)
    ipam = {"type": "static", "addresses": [{"address": "192.0.2.7/24"}]}
    fast = {"cniVersion": "1.0.0", "name": "fast", "type": "host-device", "device": "vf0"}
    site.define_network("fast", {**fast, "ipam": ipam, "craneAccounts": ["physics"]})
    site.define_network("broken", {**fast, "type": "absent"})
    try:
        for _ in range(2):  # the device is back in time for the next job
            said = site.said("ip -o -4 address", "--container-network=fast", "-A", "physics")
            assert re.search(r"eth0 +inet 10\..*net1 +inet 192\.0\.2\.7/24", said, re.DOTALL)
        causes = {"fast": "is not for the account", "slow": "defines no network named slow"}
        for name, cause in {**causes, "broken": "lacks the CNI plug-in absent"}.items():
            done = site.sh("true", f"--container-network={name}", "-N2")
            assert done.returncode == 1 and cause in done.stderr
    finally:
        site.out("ip", "link", "delete", "wire0", user=None)


@pytest.mark.parametrize(
    "library, network",
    [
        pytest.param("openmpi", "account", marks=essential),
        ("mpich", "host"),
        ("openmpi", "host"),
    ],
)
def test_mpi_across_pods(site, library, network):
    site.out(f"mpicc.{library}", "-o", "program", ALLREDUCE)
    wire = {"OMPI_MCA_btl_tcp_if_include": "lo" if network == "host" else "eth0"}
    wire |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp", "UCX_NET_DEVICES": "lo"}
    options = (
        "-N2",
        "--ntasks-per-node=2",
        f"--container-mounts={SYSTEM}",
        f"--container-network={network}",
    )
    said = site.said("cat /etc/flavour >/dev/null && exec ./program", *options, env=wire)
    assert sorted(said.splitlines()) == [
        f"rank {r} of 4 on n{1 + r // 2} with 2 sum 10" for r in range(4)
    ]


def test_torchrun_across_pods(site):
    site.write("train.py", TORCH)
    launch = "/usr/bin/python3 -m torch.distributed.run --nnodes=2 --nproc_per_node=2"
    launch += " --redirects=1 --tee=1"  # without which Debian 12's fails under its own Python
    script = f"""
        first=$(scontrol show hostnames | head -n1)
        srun sh -c "exec {launch} --node_rank=\\$SLURM_NODEID --master_addr=$first train.py" """
    options = ("-N2", "--mem=2000", OWN, f"--container-mounts={SYSTEM}")
    site.batch(script, "-W", *options, env={"OMP_NUM_THREADS": "1"}, timeout=600)
    assert sorted(re.findall(r"rank (\d) of 4 sum 10", site.read("out"))) == list("0123")


def test_an_accounts_network_spans_machines(depot):
    with Network("ipv4") as network:
        first, second = network.add("n1"), network.add("n2")
        conf = network.dir / "slurm.conf"
        conf.write_text(
            MACHINES_CONF.format(dir=network.dir, first=first.address, second=second.address)
        )
        (network.dir / "crane.conf").write_text(f"ContainerRuntime={depot.runtime.socket}\n")
        for machine, daemon in (first, "cranectld"), (first, "craned"), (second, "craned"):
            machine.env["SLURM_CONF"] = conf
            machine.out(daemon)
        other = "n$((2 - SLURM_NODEID))"
        script = f"""
            mkdir /www; head -c 100000 /dev/zero >/www/index.html; httpd -p 8080 -h /www
            until wget -qO got-$SLURM_NODEID http://{other}:8080/; do sleep 0.1; done
            until [ -e done ]; do sleep 0.1; done"""
        inside = (f"--container-image={depot.image}", f"--container-mounts={network.work}", OWN)
        with first.popen("srun", "-N2", *inside, "sh", "-c", script, user="alice") as srun:
            files = [network.work / f"got-{node}" for node in (0, 1)]
            for file in files:
                wait_until(lambda: file.exists() and file.stat().st_size == 100000, file.name)
            network.write("done", "")
            assert srun.wait() == 0, srun.stderr.read()
        wait_until(lambda: not depot.runtime.containers())
