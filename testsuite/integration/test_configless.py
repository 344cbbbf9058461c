"""A machine that has no configuration, in namespaces of its own."""

import pytest

from harness import wait_until
from network import Network

pytestmark = pytest.mark.root

CONF = """\
ClusterName=far
SlurmctldHost=head({address})
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool
SlurmdLogFile={dir}/agent.log
SlurmctldLogFile={dir}/controller.log
SlurmdParameters=config_overrides
SlurmctldParameters=enable_configless
MaxNodeCount=2
Include more.conf
"""


def test_a_new_machine_joins_with_nothing_but_the_controllers_address():
    with Network("ipv4") as network:
        head, node = network.add("head"), network.add("rented")
        conf = network.dir / "slurm.conf"
        conf.write_text(CONF.format(address=head.address, dir=network.dir))
        (network.dir / "more.conf").write_text("PartitionName=all Nodes=ALL Default=YES\n")
        (network.dir / "slurmdbd.conf").write_text("StoragePass=secret\n")
        head.env["SLURM_CONF"] = str(conf)
        head.out("cranectld")
        node.out("craned", "--conf-server", head.address, "-Z", "--conf", "CPUs=2")
        assert head.out("srun", "hostname", user="alice") == "rented"
        assert f"NodeAddr={node.address} " in node.out("scontrol", "show", "node", user="alice")
        cache = node.path("/run/crane/conf")
        assert sorted(path.name for path in cache.iterdir()) == ["more.conf", "slurm.conf"]

        (network.dir / "begin").write_text(f"#!/bin/sh\necho $0 >{network.work}/ran\n")
        conf.write_text(conf.read_text() + "Prolog=begin\n")
        head.out("scontrol", "reconfigure")
        wait_until((cache / "begin").exists)
        head.out("srun", "true")
        assert network.read("ran") == "/run/crane/conf/begin\n"
