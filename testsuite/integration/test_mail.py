"""Mail, the record of ended jobs, and the rotation of logs."""

import os
import signal

import pytest

from harness import ME, wait_until

MAILER = """#!/bin/sh
{{ printf '%s|' "$@"; echo; cat; }} >{work}/new.$$ && mv {work}/new.$$ {work}/mail.$$
"""


@pytest.fixture
def post(make_cluster):
    def make(conf="", mailer=MAILER, **options):
        cluster = make_cluster(start=False)
        program = cluster.write("mailer", mailer.format(work=cluster.work), 0o755)
        cluster.configure(f"MailProg={program}\nTmpFS={cluster.work}\n{conf}", **options)
        cluster.up()
        return cluster

    return make


def await_mail(cluster, count):
    wait_until(lambda: len(list(cluster.work.glob("mail.*"))) >= count, f"{count} mails")
    return sorted(path.read_text() for path in cluster.work.glob("mail.*"))


def test_users_text_stays_text_in_mail(post):
    cluster = post()
    for address in ("-Sexpandaddr", "|touch piped", "/tmp/file", "a@b c@d", "a@b,-x"):
        cluster.submit("--mail-type=BEGIN", f"--mail-user={address}", "--wrap", "true")
    wait_until(lambda: cluster.log().count("is not an address") == 5)
    name = "$(touch run)\nBcc: x"
    job = cluster.submit("--mail-type=END", "--mail-user=a@b, c", "-J", name, "--wrap", "true")
    (mail,) = await_mail(cluster, 1)
    assert mail.startswith(f"-s|Slurm Job_id={job} Name=$(touch run)\\nBcc: x Ended, ")
    assert mail.endswith("|a@b,c|\n")


def test_mail_that_hangs_holds_up_nothing_and_none_is_sent_twice(post):
    cluster = post(mailer=MAILER + "until [ -e {work}/go ]; do sleep 0.1; done\n")
    cluster.submit("-W", "-a1-3", "--mail-type=BEGIN,END", "--wrap", "true")
    await_mail(cluster, 2)
    cluster.restart()
    cluster.write("go", "")
    cluster.submit("-J", "last", "--mail-type=END", "--wrap", "true")
    subjects = [mail.split("|")[1].split(" Name=")[1][:10] for mail in await_mail(cluster, 3)]
    assert subjects == ["wrap Began", "wrap Ended", "last Ended"]


def test_bsub_mails_its_start_its_report_and_output_that_has_no_file(post):
    cluster = post("MailDomain=site.test", files={"lsf.conf": "LSB_MAILSIZE_LIMIT=1\n"})
    cluster.out("bsub", "-K", "-o", "/dev/null", "echo discarded")
    cluster.run("bsub", "-K", "-B", "-N", "-u", "boss@x", "-J", "told", "-o", "out", "exit 3")
    cluster.out("bsub", "-K", "-J", "plain", "echo $((6 * 7)); seq 1000 >&2")
    began, report, output = await_mail(cluster, 3)
    assert began.startswith("-s|Job 2: <told> in cluster <test> Began execution|boss@x|")
    assert report.startswith("-s|Job 2: <told> in cluster <test> Exited|boss@x|")
    assert "Exited with exit code 3." in report and cluster.read("out") == ""
    assert output.startswith(f"-s|Job 3: <plain> in cluster <test> Done|{ME}@site.test|")
    assert "The output (if any) follows:\n\n42\n1\n" in output
    assert "\n1000\n" not in output and "only the first 1024 are mailed" in output
    assert not list(cluster.work.glob(".lsbatch*"))


def test_jobcomp_lua_gets_each_job(make_cluster):
    lua = """function slurm_jobcomp_log_record(job)
        local file = io.open(job.work_dir .. "/ended", "a")
        file:write(job.name, " ", job.exit_code, " ", job.nodes, "\\n")
        file:close()
        return slurm.SUCCESS
    end"""
    cluster = make_cluster("JobCompType=jobcomp/lua", files={"jobcomp.lua": lua})
    cluster.submit("-J", "mine", "-w", "n2", "--wrap", "exit 1")
    assert cluster.wait_file("ended") == "mine 256 n2\n"


def test_every_log_follows_a_rotation(make_cluster):
    conf = "JobCompType=filetxt\nJobCompLoc=ended.log\nLogTimeFormat=rfc5424\n"
    conf += "SlurmSchedLogFile=sched.log\nSlurmSchedLogLevel=1\n"
    cluster = make_cluster(conf, files={"crane.conf": "RestSocket=rest.sock\n"})
    cluster.submit("-J", "forged\nJobId=9", "--wrap", "true")
    assert "Name=forged\\nJobId=9 " in cluster.wait_file("../ended.log")
    daemons = {
        pid: os.readlink(f"/proc/{pid}/fd/2")
        for pid, program in cluster.programs().items()
        if program in ("cranectld", "craned", "cranedbd", "cranegw")
    }
    assert len(daemons) >= 4
    for log in {*daemons.values(), f"{cluster.dir}/ended.log", f"{cluster.dir}/sched.log"}:
        os.rename(log, log + ".1")
    for pid, log in daemons.items():
        os.kill(pid, signal.SIGUSR2)
        wait_until(lambda: os.readlink(f"/proc/{pid}/fd/2") == log, f"{log} is open again")
    job = cluster.submit("--wrap", "true")
    wait_until(lambda: (cluster.dir / "ended.log").exists())
    assert f"+00:00] job {job} starts on " in (cluster.dir / "sched.log").read_text()

    cluster.configure(conf + "SlurmctldLogFile=moved.log\nSlurmdLogFile=moved-agent.log")
    cluster.out("scontrol", "reconfigure")
    assert "the configuration was read again" in cluster.log("moved")
    wait_until((cluster.dir / "moved-agent.log").exists)
