"""Moldable jobs and co-scheduling, with real jobs and in the simulator."""

import json
import os
import sys

import pytest

from harness import SOURCE, wait_until

EXAMPLE = SOURCE / "doc/examples/coscheduling"
GATE = "until [ -e {0} ]; do sleep 0.05; done"
CPUS = "sed -n 's/Cpus_allowed_list:\\s*//p' /proc/self/status"
FOUR_NODES = "NodeName=n[1-4] CPUs=1 RealMemory=1000"
MATRIX = "class alone mem cpu\nmem 0.7 1.5 0.8\ncpu 1 1.1 1\n"
needs_two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs CPUs 0, 1")


@pytest.fixture
def molding(make_cluster):
    return make_cluster(nodes=FOUR_NODES, files={"crane.conf": "Molding=YES\n"})


def sharing(make_cluster, nodes, matrix=MATRIX):
    files = {"crane.conf": "CoschedulingMatrix=matrix\n", "matrix": matrix}
    return make_cluster(nodes=nodes, files=files, start=False)


def test_a_job_waits_for_the_size_that_ends_first_across_a_restart(molding):
    blocker = molding.submit("-N2", "-t", "60", "--wrap", GATE.format("go"))
    molding.wait_state(blocker, "RUNNING")
    times = ["--mold-times=4=5:00:00,2=10:00:00", "-t", "12:00:00"]
    job = molding.submit(*times, "-o", "out", "--wrap", "srun echo task; " + GATE.format("end"))
    molding.restart()
    wait_until(lambda: "It waits for more than is free" in molding.out("crane", "why", job))
    why = molding.out("crane", "why", job)
    assert "with 2 nodes, it could start now, run for 10:00:00" in why
    assert why.index("with 4 nodes") < why.index("which is first")
    too_long = molding.submit("-t", "120", "--wrap", "true")
    molding.wait_state(molding.submit("-t", "5", "--wrap", "true"), "COMPLETED")
    assert molding.field(too_long, "%T") == "PENDING"
    molding.write("go", "")
    molding.wait_state(job, "RUNNING")
    molding.restart()
    assert molding.field(job, "%D %l") == "4 6:00:00"
    assert "It was given 4 nodes (expected to take 05:00:00)" in molding.out("crane", "why", job)
    wait_until(lambda: molding.out("sacct", "-nXPj", job, "-o", "Timelimit") == "06:00:00")
    molding.out("scontrol", "update", f"JobId={job}", "TimeLimit=12:00:00")
    assert molding.field(job, "%l") == "12:00:00"
    molding.write("end", "")
    molding.wait_empty()
    assert molding.read("out") == "task\n" * 4
    wait_until(lambda: molding.out("sacct", "-nXPj", job, "-o", "Timelimit") == "12:00:00")


def test_ranges_and_lists_start_small_when_the_wait_is_long(molding):
    blocker = molding.submit("-t", "6000", "--wrap", GATE.format("go"))
    molding.wait_state(blocker, "RUNNING")
    count = ["-t", "60", "printenv", "SLURM_JOB_NUM_NODES"]
    assert molding.out("srun", "-N1-4", *count).split() == ["3"] * 3
    assert molding.out("srun", "-N1,2,4", *count).split() == ["2"] * 2
    job = molding.submit("-N1-4", "-t", "60", "--wrap", "true")
    molding.wait_state(job, "COMPLETED")
    assert "For 4 nodes it would have waited" in molding.out("crane", "why", job)
    job = molding.submit("--mold-times=1=60,2=30", "-N2", "-t", "80", "--wrap", "true")
    molding.wait_state(job, "COMPLETED")
    assert molding.field(job, "%D %l") == "2 40:00"
    done = molding.run("bsub", "-K", "-n", "1,8", "-W", "60", "echo $LSB_DJOB_NUMPROC >slots")
    assert done.returncode == 0 and "Warning" not in done.stderr
    assert molding.read("slots") == "3\n"


def test_a_size_keeps_to_limits(make_cluster):
    nodes = "NodeName=n[1-4] CPUs=2 RealMemory=1000"
    conf = "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=limits"
    site = make_cluster(conf, nodes=nodes, files={"crane.conf": "Molding=YES\n"})
    site.out("sacctmgr", "-i", "add", "account", "lab")
    site.run("sacctmgr", "-i", "add", "user", site.out("id", "-un").strip(), "account=lab")
    site.out("sacctmgr", "-i", "modify", "qos", "normal", "set", "MaxTRESPerJob=cpu=6")
    for sizes in ("-N1-4", "--mold-times=1=60,3=20,4=15"):
        out = site.out("srun", sizes, "--exclusive", "-t", "60", "printenv", "SLURM_JOB_NUM_NODES")
        assert out.split() == ["3"] * 3


def test_what_is_off_or_malformed_is_named(cluster):
    for option, cause in [
        ("--mold-times=1=5,2=3", "has not turned on Molding"),
        ("--coschedule=mem", "has no CoschedulingMatrix"),
        ("--mold-times=1=5,2", "takes NODES=TIME"),
        ("--mold-times=1=5,1=3", "two times for 1"),
    ]:
        done = cluster.run("sbatch", option, "--wrap", "true")
        assert done.returncode and cause in done.stderr
    assert "minimum of slots" in cluster.run("bsub", "-n", "1,2", "true").stderr


@needs_two_cpus
def test_pairs_are_bound_to_their_halves_across_a_restart(make_cluster):
    site = sharing(make_cluster, "NodeName=n1 Sockets=1 CoresPerSocket=2 RealMemory=1000")
    site.env["HWLOC_SYNTHETIC"] = "package:1 core:2 pu:1"
    site.up()

    def submit(name, *options):
        script = f"echo $({CPUS}) $(srun {CPUS}); {GATE.format(name + '.go')}"
        return site.submit("-t", "100", "-o", name, *options, "--wrap", script)

    first = submit("first", "--coschedule=mem")
    assert site.wait_file("first") == "0 0\n"
    site.restart()
    unsuited, rigid = submit("unsuited", "--coschedule=mem"), submit("rigid")
    partner = submit("partner", "--coschedule=CPU", "-t", "10")
    assert site.wait_file("partner") == "1 1\n"
    assert [site.field(job, "%T") for job in (unsuited, rigid)] == ["PENDING"] * 2
    assert [site.field(job, "%l") for job in (first, partner)] == ["1:40:00", "11:00"]
    assert "Beside cpu, it should take 0.8 times" in site.out("crane", "why", first)
    assert "It may run beside cpu." in site.out("crane", "why", unsuited)
    assert "there are mem, cpu" in site.run("sbatch", "--coschedule=io", "--wrap", "true").stderr
    for name in ("first", "unsuited", "rigid", "partner"):
        site.write(name + ".go", "")
    site.wait_empty()
    assert site.read("unsuited") == "0 0\n"


def test_a_nested_cluster_molds_and_pairs(cluster):
    settings = ["-s", "Molding=YES", "-s", f"CoschedulingMatrix={cluster.write('matrix', MATRIX)}"]
    inner = "srun --coschedule=mem --mold-times=1=9,2=5 printenv SLURM_CPUS_ON_NODE".split()
    out = cluster.out("salloc", "-N2", "--exclusive", "crane", "nest", *settings, *inner)
    assert out == "2\n2"


def simulate(site, *options):
    return json.loads(site.out("crane", "sim", "--json", *options))


def test_the_simulator_changes_speed_as_partners_come_and_go(make_cluster):
    site = sharing(make_cluster, "NodeName=n1 Sockets=2 CoresPerSocket=2 RealMemory=1000")
    site.write(
        "jobs",
        "JobID|JobName|Submit|ElapsedRaw|Timelimit|NCPUS\n"
        "1|mem|2024-01-01T00:00:00|1000|60:00|2\n2|cpu|2024-01-01T00:01:10|400|10:00|2\n",
    )
    figures = simulate(site, "-t", "jobs", "-f", site.conf, "--coscheduled=100")
    # mem does 100 s of its work alone, 550 in the 440 s that cpu takes, and 350 alone again.
    assert (figures["makespan_s"], figures["mean_turnaround_s"]) == (755, (755 + 440) / 2)


@pytest.mark.parametrize(
    "cluster_options, opt_in",
    [
        (["--cpus=256"], ["--moldable=100", "--mold-efficiency=70"]),
        (["-f", EXAMPLE / "slurm.conf"], ["--coscheduled=100"]),
    ],
)
def test_each_shortens_turnaround(shell, cluster_options, opt_in):
    workload = ["--jobs=300", "-p", "easy", *cluster_options]
    before, after = simulate(shell, *workload), simulate(shell, *workload, *opt_in)
    assert (after["jobs"], after["jobs_cut_short"]) == (300, 0)
    assert after["mean_turnaround_s"] < before["mean_turnaround_s"]


@pytest.mark.parametrize(
    "matrix, cause",
    [
        ("\ufeff,Alone,A\r\n\r\n# why\r\n a, 0.9 ,1\r\n", None),
        ("", "it has no classes"),
        ("class a\n", "the heading must be"),
        ("class alone a b\na 1 1 1\n", "b has no row"),
        ("class alone a\na 1\n", "a has 1 slow-downs, and needs 2"),
        ("class alone a\na 1 nan\n", "a beside a is neither"),
        ("class alone a\na 1 1\na 1 1\n", "a has two rows"),
    ],
)
def test_a_matrix_is_read_or_its_fault_is_named(make_cluster, matrix, cause):
    site = sharing(make_cluster, FOUR_NODES, matrix)
    done = site.run("crane", "sim", "--jobs=1", "-f", site.conf)
    assert done.returncode == 0 if cause is None else cause in done.stderr


@needs_two_cpus
def test_the_measuring_tool_writes_a_matrix(make_cluster):
    site = sharing(make_cluster, FOUR_NODES)
    tool = [sys.executable, EXAMPLE / "measure-slowdowns", "--runs=1"]
    done = site.run(*tool, "a=true", "b=true")
    if "it needs two cores" in done.stderr:
        pytest.skip("needs two cores")
    site.write("matrix", done.stdout)
    site.out("crane", "sim", "--jobs=1", "-f", site.conf)
    assert [line.split()[0] for line in done.stdout.splitlines()[1:]] == ["class", "a", "b"]
    assert "this failed: false" in site.run(*tool, "a=false").stderr
