"""A container job is a job like any other."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PREFIX, wait_until
from pods import WAIT

essential = pytest.mark.essential


@essential
def test_a_job_on_two_nodes_has_a_pod_on_each(site):
    tell = "echo $SLURM_PROCID $SLURMD_NODENAME $(cat /etc/flavour) $(id -un)"
    job = site.batch(
        f"{tell}; srun -n4 sh -c '{tell}; {WAIT}'; exit 3", "-N2", "--ntasks-per-node=2"
    )
    wait_until(lambda: (site.work / "out").exists() and site.read("out").count("\n") == 5)
    assert len(site.homes()) == 2
    assert len(site.depot.runtime.containers()) == 4  # each pod has one of its own
    site.write("go", "")
    site.wait_state(job, "FAILED")
    script, *tasks = site.read("out").splitlines()
    assert script == "0 n1 plain alice"
    assert sorted(tasks) == [f"{rank} n{1 + rank // 2} plain alice" for rank in range(4)]
    shown = site.out("scontrol", "show", "job", job)
    assert "ExitCode=3:0" in shown and f"ContainerImage={site.image}" in shown


@essential
def test_the_memory_limit_holds(site):
    job = site.batch("dd if=/dev/zero of=/dev/null bs=200M count=1", "--mem=64")
    site.wait_state(job, "OUT_OF_MEMORY")
    assert "oom_kill" in site.read("errors")


@essential
def test_cancelling_gives_sigterm_and_then_sigkill(site):
    job = site.batch("trap 'echo told' TERM; echo $$; while :; do sleep 1; done")
    pid = site.wait_file("out").strip()
    assert f"job_{job}." in Path(f"/proc/{pid}/cgroup").read_text()
    site.out("scancel", job)
    site.wait_state(job, "CANCELLED")
    site.wait_clear()
    assert site.read("out") == f"{pid}\ntold\n"
    assert "CANCELLED AT" in site.read("errors")
    assert not Path(f"/proc/{pid}").exists()


@essential
def test_streams_and_statuses(site):
    done = site.sh("tr a-z A-Z; echo wrong >/dev/stderr; exit 7", input="text\n")
    assert (done.returncode, done.stdout) == (7, "TEXT\n")
    assert done.stderr.startswith("wrong\n")
    assert site.sh("kill -SEGV $$").returncode == 128 + signal.SIGSEGV
    missing = site.run("srun", *site.inside, "python9")
    assert missing.returncode == 2 and "python9: No such file" in missing.stderr


def test_signals_and_suspension_reach_it(site):
    job = site.batch(f"trap 'echo got >got' USR1; echo $$; {WAIT}")
    status = Path(f"/proc/{site.wait_file('out').strip()}/status")
    site.out("scancel", "--batch", "--signal=USR1", job)
    assert site.wait_file("got") == "got\n"
    site.out("scontrol", "suspend", job, user=None)
    wait_until(lambda: "State:\tT" in status.read_text())
    site.out("scontrol", "resume", job, user=None)
    site.write("go", "")
    site.wait_state(job, "COMPLETED")


def test_the_time_limit_holds(site):
    job = site.batch("echo begun; sleep 1000")
    site.wait_file("out")
    site.out("scontrol", "update", f"JobId={job}", "EndTime=now+2", user=None)
    wait_until(lambda: site.field(job, "%T") == "TIMEOUT", timeout=180)


def test_its_use_is_accounted(site):
    job = site.batch("dd if=/dev/urandom of=/dev/null bs=50M count=3", "--mem=200")
    fields = ("sacct", "-nP", "-j", f"{job}.batch", "--units=M", "-o", "State,MaxRSS,TotalCPU")
    row = wait_until(lambda: re.match(r"COMPLETED\|([\d.]+)M\|(\S+)", site.out(*fields)))
    assert float(row[1]) >= 50 and row[2] not in ("00:00:00", "00:00.000")


def test_a_terminal(site):
    master, slave = pty.openpty()
    script = "tty && test -w $(tty) && : </dev/ptmx && echo fine"
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    with site.popen("srun", "--pty", *site.inside, "sh", "-c", script, **streams) as srun:
        assert srun.wait() == 0
    assert re.fullmatch(rb"/dev/pts/\d+\s+fine\s+", os.read(master, 1000))


def test_the_images_variables_win_unless_they_are_named(site):
    outside = {"COLOUR": "red", "OTHER": "kept"}
    script = "echo $COLOUR $OTHER $SIZE ${LANG:-none} $PATH"
    assert site.said(script, env=outside) == "blue kept none /bin:/.crane/bin"
    named = site.said(script, "--container-env=COLOUR,SIZE=9", env=outside)
    assert named.startswith("red kept 9 ")


def test_the_working_directory_and_the_entry_point(site):
    settings = {"WorkingDir": "/app", "Entrypoint": ["echo", "entered"]}
    image = "--container-image=" + site.depot.registry.push("app", **settings)
    assert site.said("touch x ~/y /z; pwd", image) == "/app"
    assert site.said("pwd") == str(site.work)
    assert site.said("pwd", image, "--container-workdir=/etc") == "/etc"
    assert site.out("srun", image, "--container-entrypoint", "word") == "entered word"
    lost = site.sh("pwd", "--container-workdir=/nowhere")
    assert lost.returncode == 1 and "directory /nowhere: No such file" in lost.stderr
    assert "Read-only" in site.sh("touch /z", "--container-readonly").stderr


def test_a_named_container_lasts_as_long_as_its_job(site):
    script = f"""
        srun --container-image={site.image} --container-name=box sh -c 'echo kept >/note'
        sleep 3  # in which the agent looks at the idle pod
        srun --container-name=box --container-mounts=.:/work cp /note /work/copy
        srun --container-name=other true
        srun --container-image={site.image} ls /note"""
    job = site.submit("-o", "out", "--wrap", script)
    site.wait_state(job, "FAILED")
    assert site.read("copy") == "kept\n"
    assert "no container named other" in site.read("out")
    assert "ls: /note: No such file" in site.read("out")


def test_named_containers_have_a_limit(site):
    step = f"srun --container-image={site.image} --container-name=c$i echo $i"
    script = f"for i in $(seq 33) 1; do {step}; done"
    site.submit("-W", "-o", "out", "-e", "errors", "--wrap", script, timeout=600)
    assert site.read("out").split() == [str(i) for i in (*range(1, 33), 1)]
    assert "has 32 named containers on the node" in site.read("errors")


def test_steps_take_their_jobs_container_unless_they_decline(site):
    steps = "srun cat /etc/flavour; srun --container-image=none ls /usr/bin/perl"
    assert site.out("salloc", "-Q", *site.inside, "sh", "-c", steps) == "plain\n/usr/bin/perl"


def test_directives_and_arrays(site):
    host, name = site.image.split("/")
    text = f'#!/bin/sh\n#SBATCH --container-image="{host}#{name}"\n#SBATCH -a 1-3\n'
    site.submit("-W", "-o", "%a", site.write("job", text + "echo $SLURM_ARRAY_TASK_ID $COLOUR"))
    assert [site.read(str(task)) for task in (1, 2, 3)] == ["1 blue\n", "2 blue\n", "3 blue\n"]


@essential
def test_bsub(site):
    site.out("bsub", "-K", "-container-image", site.image, "-o", "out", "cat /etc/flavour")
    assert "plain\n" in site.read("out")
    profile = {"LSB_CONTAINER_IMAGE": site.image}
    around = ("-container-mounts", site.work, "-E", "echo a >before", "-Ep", "echo b >after")
    done = site.run(
        "bsub", "-I", "-app", "docker", *around, "cat /etc/flavour; exit 3", env=profile
    )
    assert done.returncode == 3 and done.stdout.endswith("plain\n")
    assert site.read("before") + site.read("after") == "a\nb\n"


@essential
def test_ccon_runs_lists_enters_and_stops(site):
    script = "echo $SHADE; echo mine >/note; exec sleep 1000"
    job = site.out(
        "ccon", "run", "-d", "--name=web", "-e", "SHADE=a,b", site.image, "sh", "-c", script
    )
    wait_until(lambda: site.out("ccon", "logs", "web") == "a,b")
    assert re.search(
        rf"{job} +{site.image} +sh -c .* alice +RUNNING .* n1 +web", site.out("ccon", "ps")
    )
    assert site.out("ccon", "ps", "-q", user="bob") == ""
    wait_until(lambda: site.run("ccon", "exec", "web", "cat", "/note").stdout == "mine\n")
    assert site.run("ccon", "exec", "-i", job, "sh", input="exit 4").returncode == 4
    stranger = site.run("ccon", "exec", job, "cat", "/note", user="bob")
    assert stranger.returncode != 0 and stranger.stdout == ""
    assert site.run("ccon", "stop", job, user="bob").returncode != 0
    with site.popen("ccon", "logs", "-f", job) as follower:
        assert site.out("ccon", "stop", "web") == "web"
        assert "CANCELLED AT" in follower.stdout.read()
    assert site.out("ccon", "ps", "-q") == ""
    assert "CANCELLED" in site.out("ccon", "ps", "-a").splitlines()[1]


def test_ccon_attached(site):
    assert site.out("ccon", "run", "--rm", site.image) == "its own command"
    assert site.out("ccon", "run", "--entrypoint", "echo", "-N2", site.image, "x") == "x\nx"
    site.write("given", "here\n")
    options = ("-v", ".:/data:ro,noexec", "-w", "/data", "-m", "1g", "-u", "root")
    script = "cat given; id -u; echo ${SECRET:-unset}"
    said = site.out("ccon", "run", *options, site.image, "sh", "-c", script, env={"SECRET": "x"})
    assert said == "here\n0\nunset"
    job = site.out("ccon", "run", "-d", site.image, "seq", "100000")
    site.wait_state(job, "COMPLETED")
    assert site.out("ccon", "logs", "--tail", "2", job) == "99999\n100000"
    assert site.out("ccon", "logs", "--tail", "30000", job).startswith("70001\n")


@pytest.mark.parametrize(
    "program", ["sbin/craned", "lib/crane/crane-step", "lib/crane/crane-tasks"]
)
def test_only_the_keeper_loads_libcurl(program):
    assert "libcurl" not in subprocess.check_output(["ldd", PREFIX / program], text=True)


def test_commands_inside_take_streams_and_signals(site):
    script = """
        echo 'echo piped' | srun sh
        srun sh -c 'trap "exit 6" USR1; touch begun; while :; do sleep 0.1; done' &
        until [ -e begun ]; do sleep 0.1; done
        kill -USR1 $!; wait $!; echo $?
        squeue -ho %T"""
    site.batch(script, "-W")
    assert site.read("out") == "piped\n6\nRUNNING\n"
