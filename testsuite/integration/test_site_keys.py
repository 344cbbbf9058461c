"""Keys that older or larger sites set: CompleteWait, MemLimitEnforce and energy."""

import os

import pytest

from harness import wait_until

HOG = "python3 -c 'import time; held = b\"x\" * (80 << 20); time.sleep(600)'"


def test_no_job_starts_while_another_is_completing(make_cluster):
    cluster = make_cluster("CompleteWait=600\nKillWait=600")
    script = "trap '' TERM; echo >ready; until [ -e go ]; do sleep 0.1; done"
    stubborn = cluster.submit("-w", "n1", "--wrap", script)
    cluster.wait_file("ready")
    cluster.out("scancel", stubborn)
    cluster.wait_state(stubborn, "COMPLETING")
    later = cluster.submit("-w", "n2", "--wrap", "test -e go")
    assert cluster.field(later, "%T") == "PENDING"
    cluster.write("go", "")
    cluster.wait_state(later, "COMPLETED")


@pytest.mark.parametrize(
    "key, launcher", [("MemLimitEnforce=yes", ""), ("JobAcctGatherParams=OverMemoryKill", "srun ")]
)
def test_memory_is_limited_without_cgroups(make_cluster, key, launcher):
    cluster = make_cluster(f"{key}\nJobAcctGatherType=jobacct_gather/linux")
    modest = cluster.submit("--mem=40", "--wrap", f"{launcher}true")
    greedy = cluster.submit("--mem=40", "--wrap", launcher + HOG)
    cluster.wait_state(modest, "COMPLETED")
    cluster.wait_empty()
    assert "OUT_OF_MEMORY" in cluster.out("sacct", "-nPj", greedy, "-o", "State").split()


@pytest.mark.root
def test_energy_is_counted_across_a_wrap_of_its_counter(make_cluster):
    conf = "AcctGatherEnergyType=acct_gather_energy/rapl\nAcctGatherNodeFreq=1"
    cluster = make_cluster(conf, nodes="NodeName=n1 CPUs=4 RealMemory=4000", start=False)
    zone = cluster.dir / "class/powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    (zone / "name").write_text("package-0\n")
    (zone / "max_energy_range_uj").write_text("1000000000\n")
    (zone / "energy_uj").write_text("900000000\n")
    up = f"crane up --conf {cluster.conf} --dir {cluster.state}"
    cluster.out("unshare", "--mount", "sh", "-ec", f"mount --bind ../class /sys/class; {up}")
    job = cluster.submit("--wrap", "echo >ready; until [ -e go ]; do sleep 0.1; done")
    cluster.wait_file("ready")
    os.replace(cluster.write("later", "400000000\n"), zone / "energy_uj")
    wait_until(lambda: "AveWatts=0" not in cluster.out("scontrol", "show", "node"), "power is read")
    assert cluster.out("sstat", "-nPj", f"{job}.batch", "-o", "ConsumedEnergy") == "500"
    cluster.write("go", "")
    cluster.wait_state(job, "COMPLETED")
    assert cluster.out("sacct", "-nPj", f"{job}.batch", "-o", "ConsumedEnergyRaw") == "500"
