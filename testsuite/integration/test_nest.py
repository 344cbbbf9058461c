"""crane nest, inside Crane. testsuite/peer/race-nest runs it inside stock Slurm."""

import signal
from pathlib import Path

import pytest

from harness import is_running, wait_until
from test_channel import Site, keep_running

LINGERER = "sbatch -Q --wrap 'setsid sh -c \"echo \\$\\$ >pid; exec sleep 999\" & wait'"


def test_it_runs_jobs_on_what_the_allocation_has(cluster):
    script = """sinfo -hNo '%N %c %m'; echo job=$SLURM_JOB_ID
        sbatch -QW --array=1-20 -o /dev/null --wrap 'echo $SLURM_ARRAY_TASK_ID >>ran'
        srun -N2 sh -c 'echo $SLURM_CLUSTER_NAME $SLURMD_NODENAME' | sort
        scontrol show config | grep -c 'MaxJobCount *= 777'; echo $CRANE_CLUSTER >conf; exit 7"""
    size = ["-N2", "--ntasks-per-node=3", "--mem=900"]
    nest = ["crane", "nest", "--set", "MaxJobCount=777", "-s", "Prediction=YES"]
    done = cluster.run("salloc", "-Q", *size, *nest, "sh", "-c", script)
    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout == "n1 3 900\nn2 3 900\njob=\nnest n1\nnest n2\n1\n"
    assert sorted(map(int, cluster.read("ran").split())) == list(range(1, 21))
    assert not Path(cluster.read("conf").strip()).parent.exists()


@pytest.mark.parametrize("asked", ["--gres=gpu:2", "--gpus-per-task=1"])
def test_it_schedules_the_gpus_that_the_allocation_has(make_cluster, asked):
    files = {"gres.conf": "Name=gpu File=/dev/null,/dev/random,/dev/zero\n"}
    nodes = "NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:3"
    cluster = make_cluster("GresTypes=gpu", nodes, files=files)
    other = cluster.submit("--gres=gpu:1", "--mem=1", "--wrap", "sleep 999")
    cluster.wait_state(other, "RUNNING")
    task = "echo $CUDA_VISIBLE_DEVICES >>had; until [ $(wc -l <had) = 2 ]; do sleep 0.05; done"
    script = f"""sinfo -ho %G; sbatch -QW --array=1-2 -G1 --wrap '{task}'; sort had
        srun -G2 printenv ROCR_VISIBLE_DEVICES; srun sh -c 'echo none$CUDA_VISIBLE_DEVICES'"""
    nest = ["salloc", "-Qn2", "--mem=100", asked, "crane", "nest", "sh", "-c", script]
    assert cluster.out(*nest).split() == ["gpu:2", "1", "2", "1,2", "none"]


@pytest.mark.parametrize("end", ["exit", "kill", "scancel"])
def test_it_leaves_nothing_however_it_ends(cluster, end):
    inner = f"{LINGERER}; echo $CRANE_CLUSTER >conf; until [ -e go ]; do sleep 0.05; done"
    cluster.write("inner", inner)
    job = cluster.submit("-N2", "--wrap", "crane nest sh inner & echo $! >nest; wait; sleep 999")
    pid, conf = int(cluster.wait_file("pid")), Path(cluster.wait_file("conf").strip())
    if end == "exit":
        cluster.write("go", "")
    elif end == "kill":
        cluster.out("kill", f"-{signal.SIGKILL.value}", cluster.wait_file("nest").strip())
    else:
        cluster.out("scancel", job)
    wait_until(lambda: not is_running(pid), "the inner job has ended")
    wait_until(lambda: not conf.parent.exists(), "its directory has gone")


def test_its_faults_are_named(cluster):
    assert "runs in an allocation" in cluster.run("crane", "nest", "true").stderr
    bad = cluster.run("salloc", "crane", "nest", "-s", "SchedulingPolicy=lottery", "true")
    assert bad.returncode == 1 and "SchedulingPolicy is one of" in bad.stderr
    assert cluster.run("salloc", "crane", "nest", "no-such-command").returncode == 127


class SiteOfStrangers(Site):
    """Its nodes know each other's names, and each has a /tmp of its own."""

    def part_machines(self):
        machines = self.n1, self.n2
        hosts = self.write("hosts", "".join(f"{m.address} {m.name}\n" for m in machines))
        program = Path(self.out("sh", "-c", "command -v crane"))
        kept = [path for path in (self.dir, program.parents[1]) if path.is_relative_to("/tmp")]
        script = f"""mount --bind {hosts} /etc/hosts; mkdir /run/tmp; mount --bind /tmp /run/tmp
            mount -t tmpfs tmpfs /tmp
            for dir; do mkdir -p $dir; mount --bind /run$dir $dir; done"""
        for machine in machines:
            machine.out("sh", "-ec", script, "sh", *kept)


@pytest.fixture
def site():
    yield from keep_running(SiteOfStrangers("ipv4"))


@pytest.mark.root
def test_it_spans_machines_and_admits_only_its_owner(site):
    site.part_machines()
    inner = """srun -N2 hostname | sort >names; srun -w n2 squeue -ho %u >>names
        cp $CRANE_CLUSTER ${CRANE_CLUSTER%/*}/crane.conf .; chmod a+r *.conf; echo >ready
        until [ -e go ]; do sleep 0.05; done"""
    site.write("inner", inner)
    job = site.head.submit("-N2", "--wrap", "crane nest sh inner", user="alice")
    site.wait_file("ready")
    assert site.read("names").split() == ["n1", "n2", "alice"]
    stolen = {"CRANE_CLUSTER": site.work / "slurm.conf"}
    assert site.n2.run("sinfo", user="alice", env=stolen).returncode == 0
    for user in "bob", None:
        refused = site.n2.run("sinfo", user=user, env=stolen)
        assert refused.returncode == 1 and "refused the MUNGE credential" in refused.stderr
    site.write("go", "")
    site.head.wait_state(job, "COMPLETED")
    assert not list(site.n2.path("/tmp").glob("crane-nest-*"))
