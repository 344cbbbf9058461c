"""What daemons and commands make of the configuration's files."""

import re
import shutil
import signal

import pytest

from harness import SOURCE, wait_until


def test_crane_names_every_bad_line_and_starts_nothing(make_cluster):
    cluster = make_cluster("Bogus=1\nKillWait=soon", start=False)
    last = len(cluster.conf.read_text().splitlines())
    done = cluster.crane("up")
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        f"crane: error: {cluster.conf}:{last - 1}: Parsing error at unrecognized key: Bogus",
        f'crane: error: {cluster.conf}:{last}: KillWait value "soon" is not a valid number',
    ]
    assert not cluster.state.exists()


def test_unsupported_keys_are_reported_except_by_slurms_commands(make_cluster):
    cluster = make_cluster("GpuFreqDef=low\nTCPTimeout=9", start=False)
    warning = rf"{cluster.conf}:\d+: GpuFreqDef is not supported"
    assert re.search(warning, cluster.crane("up").stderr)
    for daemon in ("controller", "n1"):
        assert re.search(warning, cluster.log(daemon))
        assert "TCPTimeout is not needed" in cluster.log(daemon)
    assert cluster.run("sinfo").stderr == ""


def test_without_dir_crane_keeps_apart_in_slurms_directories(make_cluster):
    cluster = make_cluster(start=False)
    cluster.out("crane", "up", "--conf", cluster.conf)
    cluster.submit("-W", "-w", "n1", "--wrap", "true")
    for place in ("state", "spool/n1"):
        assert [entry.name for entry in (cluster.dir / place).iterdir()] == ["crane"]
    assert len(list(cluster.dir.glob("*.pid"))) == 3
    cluster.out("crane", "down")
    assert not list(cluster.dir.glob("*.pid"))


@pytest.mark.parametrize("daemon", ["controller", "n1"])
def test_a_rotated_log_is_opened_again(cluster, daemon):
    log = cluster.dir / f"{daemon}.log"
    log.rename(cluster.dir / "old")
    cluster.out("kill", f"-{signal.SIGUSR2.value}", cluster.pid(daemon))
    wait_until(log.exists, "a new log")


@pytest.mark.parametrize("daemon, command", [("controller", "cranectld"), ("n1", "craned -N n1")])
def test_a_daemon_in_the_foreground_logs_to_both(make_cluster, daemon, command):
    cluster = make_cluster("GpuFreqDef=low", start=False)
    with cluster.popen(*command.split(), "-D") as process:
        line = process.stderr.readline()
        process.kill()
    assert line and line in cluster.log(daemon)


def test_a_bad_file_leaves_the_running_configuration(cluster):
    good = cluster.conf.read_text()
    cluster.conf.write_text(good + "PartitionName=p Nodes=nowhere\n")
    done = cluster.run("scontrol", "reconfigure")
    assert done.returncode == 1
    assert "nowhere" in cluster.log()
    cluster.conf.write_text(good)
    assert cluster.out("sinfo", "-h", "-o", "%R") == "batch"


@pytest.mark.parametrize(
    "site, nodes",
    [
        ("university", 1146),
        ("gpu-ai", 146),
        ("cloud-powersave", 1132),
        ("old-14.11", 33),
        ("small-mpi", 16),
        ("homelab", 3),
    ],
)
def test_the_controller_serves_real_sites(shell, site, nodes):
    conf = shutil.copytree(SOURCE / "testsuite/sites" / site, shell.dir / "etc") / "slurm.conf"
    conf.parent.chmod(0o755)
    conf.chmod(0o644)
    (conf.parent / "crane.conf").write_text(f"Personal=YES\nRunDir={shell.dir}/run\n")
    with conf.open("a") as file:
        file.write("\nSlurmctldLogFile=log\nSlurmctldPidFile=pid\nDisableRootJobs=NO\n")
    shell.env["SLURM_CONF"] = conf
    try:
        assert f" {nodes} nodes" in shell.out("crane", "up", "--conf", conf, "--dir", "state")
        shell.out("sbatch", "--wrap", "true")
        state = "CONFIGURING" if site == "cloud-powersave" else "PENDING"
        assert shell.out("squeue", "-h", "-o", "%T") == state
    finally:
        shell.out("crane", "down")
