"""A container gives its user nothing that they do not have outside."""

import json
import os
import tarfile
from pathlib import Path

import pytest

from accounts import USERS
from harness import wait_until
from pods import LOGIN, Site

essential = pytest.mark.essential


@pytest.fixture
def bobs(site):
    """A directory that only bob can enter, with one inside that anybody could read."""
    path = site.work / "bobs"
    (path / "open").mkdir(parents=True)
    (path / "open" / "secret").write_text("hidden\n")
    os.chown(path, USERS["bob"], USERS["bob"])
    path.chmod(0o700)
    return path


@essential
def test_a_forbidden_mount_is_refused(site, bobs):
    (site.work / "link").symlink_to(bobs / "open")
    for source in bobs, bobs / "open", site.work / "link":
        done = site.sh("cat /m/secret", f"--container-mounts={source}:/m")
        assert (done.returncode, done.stdout) == (1, "")
        assert f"cannot mount {source} as alice: Permission denied" in done.stderr
    assert site.said("cat /m/secret", f"--container-mounts={bobs}/open:/m", user="bob") == "hidden"


def test_a_script_is_told_the_cause_too(site, bobs):
    job = site.batch("true", f"--container-mounts={bobs}:/m")
    site.wait_state(job, "FAILED")
    assert "Permission denied" in site.read("errors")
    assert f"cannot mount {bobs}" in site.out("crane", "why", job)


def test_the_keepers_own_files_cannot_be_named(site):
    for source in "/proc/self/cwd", "/proc/self/root/etc", "/proc/self/fd/0":
        assert "cannot mount" in site.sh("true", f"--container-mounts={source}:/m").stderr


def test_a_mount_point_is_made_only_where_the_user_could(site):
    closed = site.work / "roots"
    closed.mkdir()
    done = site.sh("true", f"--container-mounts={closed}:/a,/etc:/a/new")
    assert "on the container's /a/new: Permission denied" in done.stderr
    link = tarfile.TarInfo()
    link.type, link.linkname = tarfile.SYMTYPE, f"/proc/1/root{closed}"
    image = site.depot.registry.push("linked", files={"out": link})
    done = site.sh("true", f"--container-image={image}", "--container-mounts=/etc:/out/new")
    assert "on the container's /out/new" in done.stderr
    assert list(closed.iterdir()) == []


def test_mount_flags(site):
    site.write("tool", "#!/bin/sh\n", 0o755)
    mounts = "--container-mounts=.:/r:ro+rprivate,.:/x:noexec,./tool:/one,/gone:/g:nofail,tmpfs:/t"
    done = site.sh("touch /r/new; /x/tool; /one && touch /x/made /t/made && echo ran", mounts)
    assert done.stdout == "ran\n"
    assert "Read-only file system" in done.stderr and "Permission denied" in done.stderr
    assert (site.work / "made").stat().st_uid == USERS["alice"]
    assert "/gone as alice: No such file" in site.sh("true", "--container-mounts=/gone:/g").stderr
    assert " /r " not in Path("/proc/self/mounts").read_text()


@essential
@pytest.mark.parametrize("user", ["alice", "root"])
def test_it_has_no_capabilities_and_gains_none(site, user):
    lines = site.said("grep -E '^(Cap|NoNew)' /proc/self/status", user=user).splitlines()
    assert {line.split()[1] for line in lines if line.startswith("Cap")} == {"0" * 16}
    assert lines[-1].split() == ["NoNewPrivs:", "1"]


def test_an_images_devices_and_user_give_nothing(site):
    device = tarfile.TarInfo()
    device.type, device.devmajor, device.devminor, device.mode = tarfile.CHRTYPE, 1, 5, 0o666
    image = site.depot.registry.push("loaded", files={"zero": device}, User="0")
    done = site.sh("id; head -c1 /zero; grep ' / ' /proc/mounts", f"--container-image={image}")
    assert "uid=62001(alice) gid=62001(alice) groups=62001(alice),62100(physics)" in done.stdout
    assert "/zero: Permission denied" in done.stderr
    assert "nosuid,nodev" in done.stdout
    script = "for p in $(ps -o pid,args | awk '/inside-.* hol[d]/ {print $1}'); do"
    done = site.sh(f"{script} head -c1 /proc/$p/root/zero; done", f"--container-image={image}")
    assert done.stdout == "" and "root/zero: Permission denied" in done.stderr


@essential
def test_an_image_with_volumes_is_refused(site):
    image = site.depot.registry.push("voluminous", Volumes={"/etc": {}})
    done = site.sh("echo in", f"--container-image={image}")
    assert (done.returncode, done.stdout) == (1, "")
    assert "defines volumes" in done.stderr and "ignore_image_defined_volumes" in done.stderr


def restart_runtime(site, conf):
    site.wait_clear()
    site.depot.runtime.kill()
    (site.depot.runtime.dir / "config.toml").write_text(conf)
    site.depot.runtime.start()
    wait_until(lambda: site.sh("true").returncode == 0, "the runtime serves", 300)


def test_it_runs_once_the_runtime_ignores_volumes(site):
    image = site.depot.registry.push("voluminous", Volumes={"/etc": {}})
    usual = (site.depot.runtime.dir / "config.toml").read_text()
    setting = "ignore_image_defined_volumes = true\n"
    restart_runtime(site, usual.replace("sandbox_image", f"{setting}sandbox_image"))
    try:
        mounts = site.said("cat /proc/mounts", f"--container-image={image}")
        assert " /etc/passwd " in mounts and " /etc " not in mounts
    finally:
        restart_runtime(site, usual)


def test_processes_that_the_node_hides_stay_hidden(site):
    script = "ls -d /proc/1 /proc/self"
    assert site.said(script).split() == ["/proc/1", "/proc/self"]
    site.out("mount", "-o", "remount,hidepid=2", "/proc", user=None)  # the suite's own
    try:
        assert site.sh(script).stdout == "/proc/self\n"
    finally:
        site.out("mount", "-o", "remount,hidepid=0", "/proc", user=None)


def test_appearing_as_root_changes_no_right(site, bobs):
    done = site.sh("id -u; touch made; ls bobs", "--container-remap-root")
    assert done.stdout == "0\n" and "Permission denied" in done.stderr
    assert (site.work / "made").stat().st_uid == USERS["alice"]


@essential
def test_it_has_only_its_devices(site):
    script = f"cd {site.dir}; ls -d gpu*; head -c1 gpu0 | wc -c"
    assert site.said(script, "-G1") == "gpu0\n1"
    done = site.sh("head -c1 /other", "-G1", f"--container-mounts={site.dir}/gpu1:/other")
    assert "Operation not permitted" in done.stderr
    assert "kmsg" not in site.said("ls /dev")


@essential
def test_a_private_image_is_only_for_those_with_a_login(site):
    image = "--container-image=" + site.depot.private.push("closed")
    site.write(
        "config.json", json.dumps({"auths": {site.depot.private.host: {"auth": LOGIN}}}), 0o600
    )
    os.chown(site.work / "config.json", USERS["alice"], -1)
    login = {"DOCKER_CONFIG": site.work}
    assert "pulled" in site.sh("true", image, "-wn1", env=login).stderr
    assert site.said("echo cached", image, "-wn1", "--container-pull=never") == "cached"
    for options in [], ["--container-pull=never"]:
        done = site.sh("echo in", image, "-wn1", *options, env=login, user="bob")
        assert (done.returncode, done.stdout) == (1, "")
    assert "does not have" in done.stderr


def test_enroots_credentials(site):
    host, name = site.depot.private.push("enroot").split("/")
    entry = "machine 127.0.0.1 login {} password {}\r\n".format
    site.write(".credentials", entry("old", "wrong") + entry("alice", "secret"))
    login = {"ENROOT_CONFIG_PATH": site.work}
    assert (
        "with your login" in site.sh("true", f"--container-image={host}#{name}", env=login).stderr
    )
    site.said("true", f"--container-image=docker://alice@{host}#{name}", env=login)


def test_mounts_come_from_the_jobs_private_directories(depot):
    with Site(depot, conf="JobContainerType=job_container/tmpfs") as site:
        own = f"BasePath={site.dir}/own-%n AutoBasePath=true Dirs=/var/tmp,/dev/shm\n"
        (site.dir / "job_container.conf").write_text(own)
        site.up()
        inside = f"--container-image={site.image} --container-mounts=/var/tmp:/t"
        script = f"""
            echo a >/var/tmp/$SLURM_CLUSTER_NAME; echo b >/dev/shm/mine
            srun {inside} --container-network=account cat /t/$SLURM_CLUSTER_NAME /dev/shm/mine"""
        site.submit("-W", "-o", "out", "-e", "errors", "--wrap", script)
        assert site.read("out") == "a\nb\n" and not Path("/dev/shm/mine").exists()
        site.wait_clear()
