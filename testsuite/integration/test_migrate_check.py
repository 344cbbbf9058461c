"""crane migrate --check, and the keys on which daemons refuse to start."""

import json
import re
import shutil

import pytest

from harness import SOURCE

SITES = SOURCE / "testsuite/sites"
NODES = {
    "university": 1146,
    "gpu-ai": 146,
    "cloud-powersave": 1132,
    "old-14.11": 33,
    "small-mpi": 16,
    "homelab": 3,
}
SMALL = "ClusterName=c\nSlurmctldHost=head\nNodeName=n1\nPartitionName=p Nodes=n1\n"


def check(shell, path):
    done = shell.run("crane", "migrate", "--check", "--json", path)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["would_start"] else 1)
    return report


def unsupported(report):
    return [key for key in report["keys"] if key["status"] == "unsupported"]


def verdicts(report):
    keys = [(key["line"], key["key"], key["status"], key["stops"]) for key in report["keys"]]
    return report["nodes"], report["partitions"], report["errors"], keys


def respell(text):
    """As an editor on Windows and a careless hand might leave it."""
    text = re.sub(r"(?m)(?<!\\\n)^(\w+)=", lambda key: f" {key[1].swapcase()} =\t", text)
    return "\ufeff" + re.sub(r"(?<!\\)\n", "  \n", text).replace("\n", "\r\n")


@pytest.mark.parametrize("site", NODES)
def test_a_site_is_read_however_it_is_spelt(shell, site):
    etc = shutil.copytree(SITES / site, shell.dir / "etc")
    report = check(shell, etc / "slurm.conf")
    assert (report["nodes"], report["errors"]) == (NODES[site], [])
    assert all(key["advice"] for key in unsupported(report))
    for path in etc.rglob("*.conf"):
        path.write_bytes(respell(path.read_text()).encode())
    assert verdicts(check(shell, etc)) == verdicts(report)


def test_no_common_key_is_unsupported(shell):
    report = check(shell, SITES / "common-keys")
    assert (report["errors"], unsupported(report)) == ([], [])


def test_each_key_is_shown_with_its_place(shell):
    conf = shell.write("slurm.conf", SMALL + "PluginDir=/x\nInclude /elsewhere/more.conf\n")
    more = shell.write("more.conf", "\nSwitchType=switch/hpe_slingshot\n")
    lines = shell.out("crane", "migrate", "--check", conf).splitlines()
    assert f"{conf}:1: honoured: ClusterName" in lines
    assert any(line.startswith(f"{conf}:5: not needed: PluginDir (") for line in lines)
    assert any(line.startswith(f"{more}:2: unsupported: SwitchType=") for line in lines)
    assert lines[-1] == "Crane would start on these files."


def test_every_mistake_is_named_with_the_nearest_spelling(shell):
    report = check(shell, shell.write("slurm.conf", SMALL + "KilWait=3\nSchedulerTpye=x\n"))
    assert not report["would_start"]
    assert [error["line"] for error in report["errors"]] == [5, 6]
    assert "KillWait" in report["errors"][0]["message"]
    assert "SchedulerType" in report["errors"][1]["message"]


def test_no_password_is_shown(shell):
    shell.write("slurm.conf", SMALL + "AccountingStoragePass=hunter2\nJobCompPass=hunter2\n")
    shell.write("slurmdbd.conf", "StoragePass=hunter2\n", 0o600)
    for form in ([], ["--json"]):
        done = shell.run("crane", "migrate", "--check", *form, shell.work)
        assert "StoragePass" in done.stdout and "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize("content", [None, b"\xff\xfe\0\0", b""])
def test_what_is_no_configuration_is_an_error(shell, content):
    if content is not None:
        shell.write("slurm.conf", content)
    assert check(shell, shell.work / "slurm.conf")["errors"]


@pytest.mark.parametrize(
    "conf, files, named",
    [
        ("MCSPlugin=mcs/user", {}, "MCSPlugin"),
        ("", {"plugstack.conf": "required /lib/guard.so\n"}, "guard.so"),
    ],
)
def test_daemons_do_not_start_without_a_protection(make_cluster, conf, files, named):
    cluster = make_cluster(conf, files=files, start=False)
    assert [key["stops"] for key in unsupported(check(cluster, cluster.conf))] == [True]
    for daemon in (["cranectld"], ["craned", "-N", "n1"]):
        done = cluster.run(*daemon, "-D")
        assert done.returncode == 1 and named in done.stderr


def test_an_optional_plugin_is_only_reported(make_cluster):
    cluster = make_cluster(files={"plugstack.conf": "optional /lib/extra.so\n"})
    assert "extra.so" in cluster.log()
    assert check(cluster, cluster.conf)["would_start"]


def test_a_copy_of_the_files_shows_the_plugins_that_a_full_path_includes(shell):
    shell.write("slurm.conf", SMALL)
    shell.write("plugstack.conf", "include /nowhere/slurm/plugstack.conf.d/*.conf\n")
    (shell.work / "plugstack.conf.d").mkdir()
    shell.write("plugstack.conf.d/guard.conf", "required guard.so\n")
    report = check(shell, shell.work / "slurm.conf")
    assert [key["word"] for key in report["keys"] if key["stops"]] == ["guard.so"]
