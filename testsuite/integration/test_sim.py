"""crane sim, and the same policies on a live cluster."""

import gzip
import json
import random
import re
from html.parser import HTMLParser

import pytest

from harness import ME, wait_until

GATE = "until [ -e {0} ]; do sleep 0.05; done"
HEADER = "JobID|User|Account|QOS|Partition|Submit|Start|Elapsed|Timelimit|State|ReqTRES|JobName"


def swf(*jobs, cpus=4):
    """Each job is its submit time, run time, size and limit."""
    rows = [
        f"{n} {at} 0 {run} {size} -1 -1 {size} {limit} -1 1 {n % 3} 1 -1 -1 -1 -1 -1"
        for n, (at, run, size, limit) in enumerate(jobs, 1)
    ]
    return "\n".join([f"; MaxProcs: {cpus}", *rows, ""])


def row(n, minutes=10, tres="cpu=4,mem=100M,node=1", user="ann", qos="normal", part="batch"):
    times = f"2025-03-01T10:00:00|2025-03-01T10:00:00|00:{minutes:02}:00|01:00:00"
    return f"{n}|{user}|lab|{qos}|{part}|{times}|COMPLETED|{tres}|job"


def simulate(shell, text, *options):
    (shell.work / "trace").write_bytes(text if isinstance(text, bytes) else text.encode())
    return json.loads(shell.out("crane", "sim", "--trace", "trace", "--json", *options))


def refusal(shell, text, *options):
    (shell.work / "trace").write_bytes(text if isinstance(text, bytes) else text.encode())
    done = shell.run("crane", "sim", "--trace", "trace", *options)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def random_jobs(seed, count=60):
    rng = random.Random(seed)
    return [
        (rng.randrange(5000), rng.randrange(1, 600), rng.randint(1, 4), rng.choice([600, 3600]))
        for _ in range(count)
    ]


def as_sacct(jobs):
    rows = [
        f"{n}|u{n % 3}|lab|||{at}|None|00:{run // 60:02}:{run % 60:02}|{limit // 60}:00|"
        f"COMPLETED|cpu={size}|a|b"
        for n, (at, run, size, limit) in enumerate(jobs, 1)
    ]
    return "\n".join([HEADER, *rows, ""])


def test_policies_differ_in_which_jobs_pass_the_first(shell):
    jobs = swf((0, 100, 3, 100), (1, 100, 4, 100), (2, 90, 1, 90), (2, 20, 1, 20))
    results = simulate(shell, jobs, "--policy", "fifo,EASY", "--policy", "sjbf")
    waits = {result["policy"]: 4 * result["mean_wait_s"] for result in results}
    assert waits == {"fifo": 99 + 198 + 198, "easy": 99 + 198, "sjbf": 99 + 198}
    assert results[2]["makespan_s"] - results[1]["makespan_s"] == 70


@pytest.mark.parametrize("seed", [1, 2])
def test_a_trace_gives_one_result_however_it_was_saved(shell, seed):
    jobs = random_jobs(seed)
    expected = simulate(shell, swf(*jobs))
    assert expected["jobs"] == len(jobs) and expected["mean_wait_s"] > 0
    for clean in swf(*jobs), as_sacct(jobs):
        for saved in (
            gzip.compress(clean.encode()),
            "\ufeff" + clean.replace("\n", "\r\n"),
            clean.replace("\n", "\r").rstrip(),
            "\n" + clean.replace("\n", " \t\n\n  ").upper().replace("|", " | "),
        ):
            assert simulate(shell, saved, "--cpus", "4") == expected


@pytest.mark.parametrize(
    "text, message",
    [
        (swf((0, 5, 1, 9)) + "2 x" + " 1" * 16, 'trace, line 3: field 2 is "x", and not a number'),
        (swf((0, 5, 1, 9)) + "\n2 1 1\n", "trace, line 4: it has 3 fields, and not 18"),
        (swf((0, 10**10, 1, 9)), "trace, line 2: field 4 is more than"),
        (swf((0, 5, 1, 9)).encode("utf-16"), "line 1: it holds NUL bytes"),
        (gzip.compress(swf(*random_jobs(1)).encode())[:-30], "compressed data are cut short"),
        (";" * (2**20 + 1), "line 1: a line may have at most 1048576 bytes"),
        ("JobID JobName\n", "line 1: this is neither"),
        ("JobID|Submit|Elapsed|NCPUS\n", "line 1: the header lacks Timelimit"),
        (f"{HEADER}\n{row(1, tres='cpu=many')}", 'line 2: ReqTRES cannot be "cpu=many"'),
        (f"{HEADER}\n1|ann\n", "line 2: it has 2 fields, and the header has 12"),
        (f"{HEADER}|Constraints\n{row(1)}|a|b", "line 2: a field holds a |, and several could"),
        ("", "trace has no job that ran"),
    ],
    ids=range(12),
)
def test_a_bad_trace_is_refused_with_its_line(shell, text, message):
    assert message in refusal(shell, text)


def test_dropped_jobs_are_counted_by_cause(shell):
    shell.write("t", swf((0, 5, 1, 9), (0, 0, 1, 9), (0, -1, 1, 9), (0, 5, 1, -1), (0, 5, 9, 9)))
    done = shell.run("crane", "sim", "-t", "t", "--json")
    assert [json.loads(done.stdout)[key] for key in ("jobs", "dropped_jobs")] == [1, 4]
    assert "dropped 2 jobs (the first on line 3): it has no run time" in done.stderr
    assert "dropped 1 job (line 5): it has no time limit" in done.stderr
    assert "dropped 1 job (line 6): " in done.stderr


def test_made_up_jobs_follow_their_seed_and_load(shell):
    def run(*options):
        return json.loads(shell.out("crane", "sim", "-j", "800", "-c", "16", "--json", *options))

    light = run("--load", "30")
    assert light == run("--load", "30") != run("--load", "30", "--seed", "2")
    assert light["jobs"] == 800 and 0.25 < light["utilisation"] < 0.35


def test_a_site_s_nodes_and_partitions_decide(make_cluster):
    site = make_cluster(start=False, partitions="PartitionName=batch Nodes=ALL MaxTime=60")
    rows = [row(1), row(2), row(3), row(4, tres="cpu=1,mem=1T,node=1"), row(5, part="gone")]
    result = simulate(site, "\n".join([HEADER, *rows]), "--conf", site.conf)
    assert [result[key] for key in ("cpus", "jobs", "dropped_jobs")] == [8, 3, 2]
    assert (result["max_wait_s"], result["makespan_s"]) == (600, 1200)
    site.configure(partitions="PartitionName=batch Nodes=ALL MaxTime=30")
    assert "it never started" in refusal(site, f"{HEADER}\n{row(1)}", "--conf", site.conf)


def test_a_job_that_named_only_its_tasks_spreads_over_nodes(make_cluster):
    site = make_cluster(start=False)

    def run(had):
        wide = row(1, tres="billing=6,cpu=6,mem=3000M,node=1")  # as Slurm records `sbatch -n 6`
        trace = f"{HEADER}|AllocTRES\n{wide}|{had}\n{row(2, tres='cpu=1,mem=9M')}|"
        return simulate(site, trace, "--conf", site.conf)["jobs"]

    assert [run(had) for had in ("", "cpu=6,node=2", "cpu=6,node=1")] == [2, 2, 1]
    assert run("cpu=6,gres/gpu=9,node=2") == 2  # GPUs that came with whole nodes were not asked for


def test_made_up_jobs_suit_the_partition_s_limits_and_working_nodes(make_cluster):
    site = make_cluster(
        nodes="NodeName=n[1-6] CPUs=4 RealMemory=4000\nNodeName=f[1-9] CPUs=4 State=FUTURE",
        partitions="PartitionName=batch Nodes=ALL Default=YES MaxNodes=1",
        start=False,
    )
    options = "--conf", site.conf, "--jobs", "800", "--load", "30", "--json"
    result = json.loads(site.out("crane", "sim", *options))
    assert result["jobs"] == 800 and 0.25 < result["utilisation"] < 0.35


def test_the_report_does_not_overwrite_the_trace(shell):
    shell.write("t", swf((0, 5, 1, 9)))
    assert "would overwrite" in shell.run("crane", "sim", "-t", "t", "--report", "./t").stderr
    assert shell.read("t") == swf((0, 5, 1, 9))


@pytest.mark.parametrize(
    "mode, ran, cut", [("SUSPEND,GANG", 1200, 0), ("REQUEUE", 1320, 0), ("CANCEL", 720, 1)]
)
def test_preemption_is_simulated(make_cluster, mode, ran, cut):
    site = make_cluster(
        f"PreemptType=preempt/partition_prio\nPreemptMode={mode}",
        nodes="NodeName=n1 CPUs=4 RealMemory=4000",
        partitions="PartitionName=batch Nodes=ALL\nPartitionName=top Nodes=ALL PriorityTier=2",
        start=False,
    )
    urgent = row(2, part="top").replace("10:00:00", "10:02:00")
    result = simulate(site, f"{HEADER}\n{row(1)}\n{urgent}", "--conf", site.conf)
    assert [result[key] for key in ("jobs", "makespan_s", "jobs_cut_short")] == [2, ran, cut]


def test_a_cluster_s_own_history_is_replayed_under_its_limits(make_cluster):
    site = make_cluster(
        "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=limits"
    )
    site.out("sacctmgr", "-i", "add", "account", "lab")
    site.out("sacctmgr", "-i", "add", "user", ME, "account=lab", "maxjobs=1")
    site.submit("-A", "lab", "-t", "5", "--array=1-2", "--wrap", "sleep 1")
    columns = re.search(r"sacct -S DATE (.*)", refusal(site, "JobID|State"))[1].split()

    def history():
        return site.out("sacct", "-S", "now-1hour", *columns)

    wait_until(lambda: history().count("COMPLETED") == 2)
    assert simulate(site, history(), "--conf", site.conf)["jobs"] == 2
    both = "\n".join([HEADER, row(1, user=ME), row(2, user=ME), row(3, 1, "cpu=1,mem=9M", "new")])
    assert simulate(site, both, "--conf", site.conf)["makespan_s"] == 660
    assert simulate(site, both, "--conf", site.conf, "--accounts")["makespan_s"] == 1200


def test_the_report_is_whole_and_names_stay_text(shell):
    tags, text = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = text.append
    trace = as_sacct(random_jobs(3)).replace("u1", "<script>'&")
    simulate(shell, trace, "-p", "fifo,easy", "--report", "page.html")
    parser.feed(shell.read("page.html"))
    assert not [tag for tag, has in tags if tag in ("script", "link") or "src" in has]
    assert [has["aria-label"] for tag, has in tags if "aria-label" in has] == [
        "Distribution of waits",
        "Queue length over time",
        "Utilisation over time",
        "Gantt chart",
        "Gantt chart",
    ]
    assert sum(line.startswith("<script>'&: ") for line in text) == 2 * 20


@pytest.mark.parametrize(
    "policy, passers",
    [("fifo", []), ("easy", ["long"]), ("sjbf", ["short"]), ("conservative", ["long"])],
)
def test_a_live_cluster_takes_each_policy(make_cluster, policy, passers):
    site = make_cluster(
        nodes="NodeName=n1 CPUs=4 RealMemory=4000",
        files={"crane.conf": f"SchedulingPolicy={policy}\n"},
    )

    def submit(name, cpus, minutes):
        options = ["-J", name, "-c", str(cpus), "-t", str(minutes), "--mem=10"]
        return site.submit(*options, "--wrap", GATE.format(name))

    submit("big", 3, 600)
    small = submit("small", 1, 600)
    site.wait_state(small, "RUNNING")
    for job in ("wide", 4, 10), ("long", 1, 60), ("short", 1, 10):
        submit(*job)
    site.write("small", "")
    site.wait_state(small, "COMPLETED")
    assert sorted(site.out("squeue", "-ht", "R", "-o", "%j").split()) == ["big", *passers]


def test_an_unknown_policy_is_refused(make_cluster):
    site = make_cluster(files={"crane.conf": "SchedulingPolicy=lottery\n"}, start=False)
    assert "SchedulingPolicy is one of fifo, easy, sjbf" in site.crane("up").stderr
    assert 'no policy "lottery"' in site.run("crane", "sim", "-p", "lottery").stderr
