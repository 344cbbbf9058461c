"""Apptainer and rootless Podman, as plain commands of a confined job."""

import io
import os
import shutil
import subprocess
import tarfile

import pytest

from accounts import USERS
from containerd import busybox_layer
from harness import SOURCE, is_running, wait_until

APPTAINER = SOURCE / "build-apptainer"  # which the suite's full form fills
PODMAN = "podman --runtime=runc --cgroup-manager=cgroupfs --storage-driver=vfs"
PODMAN += " --events-backend=none"


@pytest.fixture
def home(site):
    path = site.work / "home"
    path.mkdir()
    os.chown(path, USERS["alice"], USERS["alice"])
    return path


def check_runtime(site, prepare, run, **env):
    """Its status and output are the job's, it is in the job's cgroup, and it ends with the job."""
    script = f"{prepare}\n{run} sh -c 'cat /etc/flavour; exit 5'\necho $?\n{run} sleep 987"
    job = site.submit("-o", "out", "-e", "errors", "--mem=1000", "--wrap", script, env=env)

    def find_sleeper():
        assert site.field(job, "%T") in ("PENDING", "RUNNING"), site.read("errors")
        return site.run("pgrep", "-xf", "(/bin/)?sleep 987").stdout.strip()

    pid = wait_until(find_sleeper, timeout=300)
    assert site.read("out").endswith("plain\n5\n"), site.read("errors")
    assert f"job_{job}." in site.out("cat", f"/proc/{pid}/cgroup")
    site.out("scancel", job)
    site.wait_empty()
    assert not is_running(pid)


def test_apptainer(site, home):
    if not APPTAINER.exists():
        pytest.skip("containers: Apptainer needs micromamba")
    with tarfile.open(fileobj=io.BytesIO(busybox_layer({"etc/flavour": "plain\n"}))) as layer:
        layer.extractall(site.dir / "root")
    reachable = site.dir / "apptainer"  # the checkout may be in a private directory
    shutil.copytree(APPTAINER, reachable, symlinks=True)
    path = f"{reachable}/bin:{site.env['PATH']}"
    conf = f"{reachable}/etc/apptainer/apptainer.conf"
    run = f"apptainer -c {conf} exec --userns {site.dir}/root"
    check_runtime(site, "", run, HOME=home, PATH=path)


def test_rootless_podman(site, home):
    ranges = site.write("ranges", "alice:100000:65536\n")
    files = ("/etc/subuid", "/etc/subgid")
    for file in files:  # in this process's own mount namespace
        subprocess.run(["mount", "--bind", ranges, file], check=True)
    try:
        pull = f"{PODMAN} pull -q --tls-verify=false {site.image}"
        run = f"{PODMAN} run --rm --network=host {site.image}"
        check_runtime(site, pull, run, HOME=home, XDG_RUNTIME_DIR=home)
    finally:
        subprocess.run(["umount", *files], check=True)
