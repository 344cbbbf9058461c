"""Accounting on a machine of its own, asked from every other. See test_channel.py."""

import signal

import pytest

from databases import InMariaDB, MariaDB
from harness import wait_until
from network import end_process
from test_channel import Site, keep_running

pytestmark = pytest.mark.root


class AccountingSite(Site):
    def conf_naming(self, controller, timeout=10):
        variables = super().conf_naming(controller, timeout)
        with open(variables["SLURM_CONF"], "a") as conf:
            conf.write("AccountingStorageHost=desk\nPrivateData=jobs\n")
        return variables


@pytest.fixture
def site():
    yield from keep_running(AccountingSite("ipv4"))


def test_every_route_reaches_it_with_the_askers_identity(site):
    assert "cranedbd is not running on desk" in site.n1.run("sacct").stderr
    job = site.n1.submit("-H", "--wrap", "true", user="alice")
    (site.dir / "slurmdbd.conf").write_text("PidFile=accounting.pid\nLogFile=accounting.log\n")
    (site.dir / "slurmdbd.conf").chmod(0o600)
    site.desk.out("cranedbd")
    wait_until(lambda: site.head.run("sacct").returncode == 0, "it follows the controller")
    for machine in (site.head, site.n1, site.desk):
        assert machine.out("sacct", "-nPj", job, "-o", "State", user="alice") == "PENDING"
        assert machine.out("sacct", "-nPj", job, user="bob") == ""
    assert "libssl" not in site.n1.run("sacct", env={"LD_DEBUG": "files"}).stderr

    (site.dir / "slurmdbd.conf").write_text("PidFile=second.pid\nLogFile=accounting.log\n")
    site.n2.out("cranedbd", "--dir", site.dir / "second")
    refusal = "another cranedbd follows this controller"
    wait_until(lambda: refusal in site.log("accounting"), "the second is refused")
    assert site.n1.out("sacct", "-nPj", job, "-o", "State") == "PENDING"


def test_the_backup_takes_over(site):
    with open(site.head.env["SLURM_CONF"], "a") as conf:
        conf.write("AccountingStorageBackupHost=n2\n")
    assert "must share the database" in site.n2.run("cranedbd").stderr
    with MariaDB() as server:
        database = InMariaDB(server).conf
        (site.dir / "slurmdbd.conf").touch(0o600)
        for machine in (site.desk, site.n2):
            files = f"PidFile={machine.name}-dbd.pid\nLogFile={machine.name}-dbd.log\n"
            (site.dir / "slurmdbd.conf").write_text(database + files)
            machine.out("cranedbd")
            wait_until(lambda: site.head.run("sacct").returncode == 0, "accounting answers")
        wait_until(lambda: "another cranedbd" in site.log("n2-dbd"), "the backup stands by")
        jobs = [site.n1.submit("-H", "--wrap", "true")]
        end_process(site.pid("desk-dbd"), signal.SIGKILL)
        jobs.append(site.n1.submit("-H", "--wrap", "true"))
        ask = ["sacct", "-nPo", "JobID", "-j", ",".join(jobs)]
        wait_until(lambda: site.n1.run(*ask).stdout.split() == jobs, "both jobs are recorded")
