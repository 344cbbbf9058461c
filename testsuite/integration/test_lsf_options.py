"""bsub's limits, interactive jobs and packs, and the commands that change a job."""

import os
import pty
import re
import signal

import pytest

from harness import wait_until
from lsf_jobs import UNTIL_GO, bsub, finish, outcome, printed, show, start, wait_for
from test_srun import read_until

HOG = "python3 -c 'import time; kept = b\"x\" * (200 << 20); time.sleep(300)'"


def test_each_process_has_the_limits(lsf):
    data = str(1 << 40)  # a sanitized supervisor has mapped terabytes when it sets this
    limits = ["-S", "4", "-C", "0", "-D", data, "-F", "2048"]
    line = "bash -c 'ulimit -Ss; ulimit -Sc; ulimit -Sd; ulimit -Sf'"
    assert printed(lsf, *limits, line).split() == ["4096", "0", data, "2048"]


@pytest.mark.parametrize(
    "options, line, reason",
    [
        (["-M", "50MB!"], HOG, "TERM_MEMLIMIT"),
        (["-v", "50"], HOG, "TERM_SWAP"),
        (["-c", "0.02"], "while :; do :; done", "TERM_CPULIMIT"),
        (["-p", "2"], "sleep 300 & sleep 300 & sleep 300 & wait", "TERM_PROCESSLIMIT"),
    ],
)
def test_a_job_is_killed_at_its_limit(lsf, options, line, reason):
    job = wait_for(lsf, bsub(lsf, *options, "-oo", "out", line), "EXIT")
    assert f"\n{reason}: " in lsf.read("out")
    assert show(lsf, "exit_reason", job).startswith(reason)


@pytest.mark.parametrize(
    "options, names",
    [
        (["-n", "2,4"], ["-n"]),
        (["-n", "2,2", "-We", "5", "-p", "99", "-R", "affinity[core(1)]"], []),
        (["-n", "2", "-R", "1*{} + 2*{}"], ["-n"]),
        (["-nnodes", "2", "-R", "span[hosts=1]"], ["-nnodes"]),
        (["-B", "-N", "-B", "-u", "a@example.org"], []),
        (["-app", "sim", "-Lp", "p", "-L", "/bin/nosuch"], ["-app", "-Lp", "-L"]),
        (["-I", "-c", "5", "-T", "99", "-S", "8"], ["-c", "-T"]),
        (["-R", "rusage[vcs=1:duration=5:decay=1] cu[maxcus=1]"], ["duration", "decay", "maxcus"]),
        (["-R", "affinity[socket(1):membind=localonly]"], ["socket", "membind"]),
        (["-m", "rack2", "-gpu", "mps=yes:gmem=1G:gmodel=a100-80G"], ["mps, gmem, the size"]),
    ],
)
def test_what_has_no_effect_is_named(lsf, options, names):
    done = lsf.run("bsub", *options, "true", input="")
    warnings = [line for line in done.stderr.splitlines() if line.startswith("Warning: ")]
    assert (done.returncode, len(warnings)) == (0, len(names)), done.stderr
    assert all(f" {name}" in line for name, line in zip(names, warnings)), done.stderr


def test_bmod_names_only_what_it_is_given(lsf):
    job = bsub(lsf, "-H", "-B", "true")
    warning = "Warning: -n: Crane gives the job its minimum of slots\n"
    assert lsf.run("bmod", "-n", "2,4", job).stderr == warning


def test_commands_before_and_after(lsf):
    before, after = "echo before >order", "echo after $LSB_JOBEXIT_STAT >>order"
    done = lsf.run("bsub", "-K", "-E", before, "-Ep", after, "echo job >>order; exit 2")
    assert (done.returncode, lsf.read("order")) == (2, "before\njob\nafter 512\n")


def test_a_job_whose_first_command_fails_waits_again(lsf):
    job = bsub(lsf, "-E", "false", "touch ran")
    wait_until(lambda: "pre-exec command exited" in show(lsf, "pend_reason", job))
    wait_for(lsf, bsub(lsf, "-E", "exit 99", "touch ran"), "EXIT")
    assert not (lsf.work / "ran").exists()


def test_a_job_has_lsfs_variables_and_none_of_slurms(lsf):
    options = ["-g", "/a/b", "-app", "sim", "-outdir", "made.%J"]
    listing = printed(lsf, *options, "env", env={"SLURM_JOB_ID": "7"})
    seen = dict(line.split("=", 1) for line in listing.splitlines())
    assert not [name for name in seen if name.startswith("SLURM")]
    assert (seen["CRANE_NODE"], seen["CRANE_JOB_ID"]) == ("n1", seen["LSB_JOBID"])
    assert (seen["LSB_JOBGROUP"], seen["LSB_APPLICATION_NAME"]) == ("/a/b", "sim")
    assert os.path.samefile(seen["LSB_OUTDIR"], lsf.work / f"made.{seen['LSB_JOBID']}")


def test_a_job_submits_another(lsf):
    assert printed(lsf, "-env", "none", "$LSF_BINDIR/bsub -I -m n2 'echo $LSB_HOSTS'")[-2:] == "n2"


def test_an_interactive_job_runs_once_and_relays_its_streams(lsf):
    line = "cat; echo $LSB_INTERACTIVE $(cat $LSB_DJOB_HOSTFILE) >&2; exit 6"
    done = lsf.run("bsub", "-I", "-n", "2", line, input="typed\n")
    assert done.returncode == 6 and done.stdout.endswith("<batch>.\ntyped\n")
    assert done.stderr == "<<Waiting for dispatch ...>>\n<<Starting on n1>>\nY n1 n1\n"


def test_an_interactive_job_overwrites_only_what_it_is_told_to(lsf):
    lsf.write("errors", "old\n")
    done = lsf.run("bsub", "-I", "-oo", "output", "-e", "errors", "true", input="")
    assert done.returncode == 255 and "cannot append to one file" in done.stderr
    lsf.out("bsub", "-I", "-e", "errors", "echo more >&2", input="")
    assert lsf.read("errors") == "old\nmore\n"
    lsf.out("bsub", "-I", "-eo", "errors", "echo new >&2", input="")
    assert lsf.read("errors") == "new\n"


@pytest.mark.parametrize("option", ["-Ip", "-Is"])
def test_an_interactive_job_has_a_terminal(lsf, option):
    master, slave = pty.openpty()
    with lsf.popen("bsub", option, "sh", stdin=slave, stdout=slave) as session:
        os.write(master, b"test -t 0 && echo $((6 * 7))th; exit 4\n")
        read_until(master, b"42th")
        assert session.wait() == 4
    os.close(master)
    os.close(slave)


def test_an_interactive_job_goes_with_its_bsub(lsf):
    with lsf.popen("bsub", "-I", "-H", "true") as waiting:
        job = re.match(r"Job <(\d+)>", waiting.stdout.readline())[1]
        assert waiting.stderr.readline() == "<<Waiting for dispatch ...>>\n"
        waiting.send_signal(signal.SIGINT)
        assert waiting.stderr.read() == "<<Terminated while pending>>\n"
    wait_for(lsf, job, "EXIT")
    with lsf.popen("bsub", "-I", "echo up; exec sleep 300") as running:
        job = re.match(r"Job <(\d+)>", running.stdout.readline())[1]
        assert running.stdout.readline() == "up\n"
        lsf.out("bkill", job)
        assert running.wait() == 130


def test_a_pack_stops_at_its_first_error(lsf):
    lsf.write("pack", "# two\r\n-H -J 'p one' true\r\n\r\n-q nosuch true\r\n-H -J p2 true\r\n")
    done = lsf.run("bsub", "-pack", "pack")
    assert (done.returncode, show(lsf, "name")) == (255, "p one")
    assert done.stderr == "Line#4 nosuch: No such queue. Job not submitted.\n"
    assert done.stdout.endswith("Total 2 lines parsed, 1 jobs submitted and 1 errors found.\n")


def test_a_higher_priority_goes_first(lsf):
    blocker = start(lsf, "-q", "debug", "-x")
    low, _ = (bsub(lsf, "-q", "debug", "-x", "-sp", n, f"echo {n} >>turns") for n in (10, 90))
    finish(lsf, blocker)
    wait_for(lsf, low, "DONE")
    assert lsf.read("turns") == "90\n10\n"


def test_bmod_changes_and_resets_options(lsf):
    blocker = bsub(lsf, "-H", "true")
    job = bsub(lsf, "-w", blocker, "-W", "5", "-R", "big", "-P", "old", "false")
    line = "echo $LSB_MCPU_HOSTS $LSB_PROJECT_NAME >changed"
    told = lsf.out("bmod", "-n", "2", "-R", "rack2 && !big", "-Pn", "-Wn", "-Z", line, job)
    assert told == f"Parameters of job <{job}> are being changed"
    assert show(lsf, "stat runtimelimit", job) == "PEND -"
    lsf.out("bmod", "-wn", job)
    wait_for(lsf, job, "DONE")
    assert lsf.read("changed") == "n3 2 default\n"


def test_bmod_refusals(lsf):
    waits, runs = bsub(lsf, "-H", "-W", "60", "true"), start(lsf)
    for arguments, message in [
        (["-q", "nosuch", waits], "nosuch: No such queue"),
        (["-q", "debug", waits], "RUNLIMIT: Cannot exceed queue's hard limit(s)"),
        (["-n", "99", waits], "Too many processors requested"),
        (["-w", "(", waits], "(: Dependency condition syntax error"),
        (["-n", "2", runs], "-n: The option cannot be changed once the job has started"),
        (["-J", "x", "99999"], "No matching job found"),
    ]:
        done = lsf.run("bmod", *arguments)
        assert outcome(done) == (255, "", f"{message}. Job not modified.\n")


def test_bmod_raises_an_arrays_limit(lsf):
    job = bsub(lsf, "-J", "a[1-3]%1", UNTIL_GO)
    assert show(lsf, "stat", job).split() == ["RUN", "PEND", "PEND"]
    lsf.out("bmod", "-J", "%3", job)
    wait_for(lsf, job, "RUN")


def test_each_dialect_changes_the_others_jobs(lsf):
    slurm = lsf.submit("-H", "--mem=300", "--wrap", "true")
    lsf.out("bmod", "-J", "renamed", "-q", "debug", "-W", "20", "-n", "2", slurm)
    assert lsf.field(slurm, "%j %P %l %C %m") == "renamed debug 20:00 2 300M"
    job = bsub(lsf, "-H", "true")
    lsf.out("scontrol", "update", f"job={job}", "name=other", "partition=debug", "timelimit=9")
    assert show(lsf, "name queue runtimelimit", job) == "other debug 9.0"
    lsf.out("bmod", "-w", f"ended({job})", slurm)
    assert lsf.field(slurm, "%E") == f"afterany:{job}(unfulfilled)"


def test_bkill_with_a_remark_a_state_and_a_signal(lsf):
    waits = bsub(lsf, "-H", "true")
    runs = bsub(lsf, f"trap 'exit 9' USR1; echo >ready; {UNTIL_GO}")
    lsf.wait_file("ready")
    assert lsf.out("bkill", "-C", "why", "-stat", "pend", "0").startswith(f"Job <{waits}> is")
    assert show(lsf, "stat kill_reason", waits) == "EXIT why"
    assert lsf.out("bkill", "-s", "USR1", runs) == f"Job <{runs}> is being signaled"
    assert show(lsf, "exit_code", wait_for(lsf, runs, "EXIT")) == "9"


def test_a_groups_limit_counts_subgroups_and_outlives_the_controller(lsf):
    lsf.out("bgadd", "-L", "1", "/top")
    first, second = start(lsf, "-g", "/top/a"), bsub(lsf, "-g", "/top/b", UNTIL_GO)
    lsf.restart()
    assert "job group has reached its job limit" in show(lsf, "pend_reason", second)
    assert lsf.out("bjgroup", "/top").split()[-10:-1] == "/top 2 1 1 0 0 0 () 1/1".split()
    assert lsf.run("bgdel", "/top").returncode == 255
    lsf.out("bgmod", "-Ln", "/top")
    wait_for(lsf, second, "RUN")
    assert show(lsf, "id", "-g", "/top/").split() == [first, second]
    finish(lsf, first)
    finish(lsf, second)
    assert lsf.out("bgdel", "/top") == "Job group /top is deleted."


@pytest.mark.root
def test_only_the_owner_changes_a_job_or_a_group(lsf):
    job = bsub(lsf, "-H", "true", user="alice")
    lsf.out("bgadd", "-L", "1", "/alice", user="alice")
    for command in (["bmod", "-Z", "id", job], ["bgmod", "-Ln", "/alice"], ["bgdel", "/alice"]):
        done = lsf.run(*command, user="bob")
        assert done.returncode == 255 and "User permission denied" in done.stderr
