"""Policy plug-ins, in the simulator, a nest and a controller. src/ctld/test/steering.c has more."""

import json
import os
import re
import shutil
import signal

import pytest

from harness import SOURCE, wait_until

INCLUDE = SOURCE / "src/plugin/public"
EXAMPLES = SOURCE / "doc/examples"
PATIENT = "PolicyPluginTimeout=50\n"
BY_COMMENT = "version = 1\nfunction rank(job) return %s tonumber(job.comment) end\n"


def build(place, name, body, members=".rank = rank", version="CRANE_POLICY_VERSION"):
    includes = "".join(f"#include <{h}.h>\n" for h in ("crane/policy", "stdlib", "unistd"))
    end = f"const struct crane_policy crane_policy = {{{version}, {members}}};\n"
    place.write("source.c", f"{includes}{body}\n{end}")
    place.out("cc", "-shared", "-fPIC", f"-I{INCLUDE}", "-o", name, "source.c")
    (place.work / name).chmod(0o755)
    return place.work / name


def simulate(place, policies, *options):
    size = options or ("--cpus", "64")
    words = ["crane", "sim", "--json", "--jobs", "150", "--policy", policies, *size]
    done = place.run(*words, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def outcome(figures):
    return {key: value for key, value in figures.items() if not key.startswith(("policy", "plug"))}


def use(cluster, path, own=PATIENT):
    cluster.configure(files={"crane.conf": f"{own}PolicyPlugin={path}\n"})
    return cluster.run("scontrol", "reconfigure")


def status(cluster):
    return cluster.crane("status").stdout


def order_of(cluster, *comments):
    """In which jobs with these comments run, having all waited together."""
    cluster.write("order", "")
    cluster.out("scontrol", "update", "PartitionName=batch", "State=DOWN")
    for comment in comments:
        script = f"echo {comment} >>order"
        cluster.submit("-N2", "--exclusive", "--comment", comment, "--wrap", script)
    cluster.out("scontrol", "update", "PartitionName=batch", "State=UP")
    cluster.wait_empty()
    return cluster.read("order").split()


def test_the_tutorial(cluster):
    page = (SOURCE / "doc/plugins.md").read_text().replace("/etc/slurm", str(cluster.dir))
    (lua,), steps = (re.findall(rf"(?ms)^```{kind}\n(.*?)^```", page) for kind in ("lua", "sh"))
    assert lua.split("function")[1] in (EXAMPLES / "small_first.lua").read_text()
    cluster.write("small_first.lua", lua, mode=0o664)
    shutil.copy(EXAMPLES / "best_fit.c", cluster.work)
    cluster.configure(files={"crane.conf": PATIENT})
    patient = [step.replace("nest --set", f"nest -s {PATIENT.strip()} --set") for step in steps]
    sim, nest, live, in_c = (
        cluster.out("sh", "-ec", step, env={"CPATH": INCLUDE}, timeout=300) for step in patient
    )
    slowdowns = {row.split()[0]: float(row.split()[3]) for row in sim.splitlines()[3:]}
    assert slowdowns["easy+small_first.lua"] < slowdowns["easy"]
    assert "<h3>easy+small_first.lua</h3>" in cluster.read("policies.html")
    assert nest.split() == ["10", "100", "1000"]
    assert re.search(r"/small_first.lua: running; \d+ questions, 0 faults", live)
    assert "easy+best_fit.so" in in_c


def test_the_example_in_c_chooses_only_nodes_that_hold_the_job(shell):
    shell.out("cc", "-shared", "-fPIC", f"-I{INCLUDE}", "-o", "fit.so", EXAMPLES / "best_fit.c")
    shell.write("slurm.conf", """ClusterName=c
        SlurmctldHost=head
        DefMemPerCPU=500
        NodeName=n[1-8] CPUs=32 RealMemory=128000
        PartitionName=batch Nodes=ALL Default=YES
        """)
    words = "--jobs=200", "--conf=slurm.conf", "--policy=easy+fit.so", "--json"
    figures = json.loads(shell.out("crane", "sim", *words, timeout=300))
    assert figures["plugin_questions"] > 100 and figures["plugin_faults"] == 0


def test_lua_and_c_are_simulated_alike(shell):
    shell.write("s.lua", "\ufeffversion = 1\r\nfunction rank(j) return -j.time_limit end\r\n")
    shell.write("<old>.lua", "version = 1 function rank(job) return -job.id end")
    build(shell, "s.so", "static double rank(const struct crane_job *j) {return -j->time_limit;}")
    policies = "configured,<old>.lua,s.lua,s.so"
    (own, old, lua, c), said = simulate(shell, policies, "--cpus=64", "--report=r.html")
    assert said == "" and lua["plugin_faults"] == 0 and lua["plugin_questions"] >= 150
    assert outcome(own) == outcome(old) != outcome(lua) == outcome(c)
    assert "<old>" not in shell.read("r.html") and "&lt;old&gt;.lua" in shell.read("r.html")


@pytest.mark.parametrize(
    "code, fault",
    [
        ("function rank(job) return job.cpu end", "bad.lua:2: a job has no field 'cpu'"),
        ("function rank(job) return 'high' end", "rank returned a string"),
        ("function rank(job) return 0/0 end", "rank returned NaN"),
        ("function rank(job) error({}) end", "an error that is no string"),
        ("function rank(job) return #io.open('x') end", "global 'io'"),
        ("function rank(job) return #('x'):rep(1 << 28) end", "not enough memory"),
        ("function rank(job) while true do pcall(type, 1) end end", "ms of CPU"),
        ("function choose(job, nodes) return nodes[1] end", "must return a list of nodes"),
        ("function choose(job, nodes) return {{name = 'n1'}} end", "not one of its nodes"),
        ("function choose(job, nodes) return {nodes[2], nodes[2]} end", "twice"),
    ],
)
def test_a_faulty_script_gives_the_built_in_result(shell, code, fault):
    shell.write("bad.lua", f"version = 1\n{code}")
    conf = "ClusterName=c\nSlurmctldHost=h\nNodeName=n[1-8] CPUs=4 RealMemory=400\nDefMemPerCPU=1\n"
    shell.write("slurm.conf", conf + "PartitionName=p Nodes=ALL Default=YES\n")
    (own, bad), said = simulate(shell, "easy,easy+bad.lua", "--conf=slurm.conf", "--jobs=40")
    assert outcome(own) == outcome(bad) and bad["plugin_faults"] > 0
    assert fault in said and "partly Crane's own" in said and len(said.splitlines()) < 20


def test_what_cannot_be_loaded_is_named(shell):
    build(shell, "later.so", "", members="0", version="2")
    shell.write("empty.c", "int nothing;")
    shell.out("cc", "-shared", "-o", "empty.so", "empty.c")
    os.mkfifo(shell.work / "pipe.lua")
    for name, text, cause in [
        ("missing.lua", None, "No such file"),
        ("pipe.lua", None, "not a plain file"),
        ("later.so", None, "for version 2 of the interface"),
        ("empty.so", None, "does not define crane_policy"),
        ("text.so", "no object, though it is long enough to be one " * 9, "invalid ELF header"),
        ("a.lua", "version = 1\nfunction rank(", "a.lua:2:"),
        ("a.lua", "function rank() end", "needs the line: version = 1"),
        ("a.lua", "version = 1 function Rank() end", "neither rank nor choose"),
        ("a.lua", "version = 1 rank = 3", "rank is a number"),
        ("a.lua", "while true do end", "ms of CPU"),
    ]:
        if text:
            shell.write(name, text)
        done = shell.run("crane", "sim", "--jobs=1", "--policy", f"easy,{name}")
        assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr, done.stderr


def test_a_reconfiguration_loads_it_if_it_is_sound(cluster):
    path = cluster.write("order.lua", BY_COMMENT % "")
    assert use(cluster, path).returncode == 0
    cluster.write("order.lua", "version = ")
    assert "order.lua:1:" in use(cluster, path).stderr
    cluster.write("order.lua", BY_COMMENT % "-", mode=0o664)
    assert f"others may write to {path}" in use(cluster, path).stderr
    (cluster.work / "open").mkdir()
    (cluster.work / "open").chmod(0o777)
    inside = cluster.write("open/order.lua", BY_COMMENT % "-")
    (cluster.work / "link.lua").symlink_to(inside)
    for each in (inside, cluster.work / "link.lua"):
        assert f"others may write to {inside.parent}:" in use(cluster, each).stderr
    assert "ends in .lua or .so" in use(cluster, "order.py").stderr
    assert order_of(cluster, "none", "1", "3") == ["3", "1", "none"]

    path.chmod(0o644)
    assert use(cluster, path).returncode == 0
    cluster.restart()
    assert order_of(cluster, "3", "1") == ["1", "3"]
    path.unlink()
    cluster.restart()
    assert "off until scontrol reconfigure" in status(cluster)
    assert order_of(cluster, "3", "1") == ["3", "1"]
    cluster.configure()
    cluster.out("scontrol", "reconfigure")
    assert "plug-in" not in status(cluster)
    assert "crane-policy" not in cluster.programs().values()


@pytest.mark.root
def test_another_users_file_is_refused(cluster):
    path = cluster.write("order.lua", BY_COMMENT % "")
    shutil.chown(path, "alice")
    assert f"{path} belongs to uid" in use(cluster, path).stderr


def test_it_chooses_nodes_and_explains_itself(cluster):
    script = """version = 1
        function rank(job) return 0.5 + job.comment end
        function choose(job, nodes)
            print(job.id, job.cpus, job.memory_mib, nodes[2].name, nodes[2].free_cpus)
            return {nodes[2]}
        end"""
    assert use(cluster, cluster.write("last.lua", script)).returncode == 0
    first = cluster.submit("--comment=1", "-c3", "--wrap", "sleep 999")
    cluster.wait_state(first, "RUNNING")
    assert cluster.field(first, "%N") == "n2"
    assert re.search(rf"last.lua: {first}\D+3\D+300\D+n2\D+4$", cluster.log(), re.M)
    wide = ["-N2", "--exclusive", "--wrap", "true"]
    faulty, low, _ = (cluster.submit(f"--comment={word}", *wide) for word in ("x", "7", "9"))
    wait_until(lambda: "like it, 7.5." in cluster.out("crane", "why", low))
    wait_until(lambda: f"fault: job {faulty}: last.lua:2:" in cluster.out("crane", "why", faulty))
    assert f"its last fault  job {faulty}: last.lua:2:" in status(cluster)
    assert "the policy plug-in last.lua was overruled (1 so far)" in cluster.log()


def test_a_crash_ends_only_its_own_process(cluster):
    path = build(cluster, "crash.so", "static double rank(const struct crane_job *j) {abort();}")
    (own, crashed), said = simulate(cluster, f"easy,easy+{path}")
    assert outcome(own) == outcome(crashed) and crashed["plugin_faults"] == 3
    assert re.findall(r"is off (.*): its process died: Aborted", said) == [
        "for 10 seconds",
        "for 100 seconds",
        "until it is loaded again",
    ]
    controller = cluster.pid()
    assert use(cluster, path).returncode == 0
    assert order_of(cluster, "1", "2") == ["1", "2"]
    assert "its last fault  its process died: Aborted" in status(cluster)
    assert cluster.pid() == controller


def test_one_that_hangs_is_ended_and_none_is_left_behind(cluster):
    body = 'static double rank(const struct crane_job *j) {write(1, "zzz", 3); pause();}'
    path = build(cluster, "hang.so", body)
    assert use(cluster, path, own="").returncode == 0
    assert order_of(cluster, "1") == ["1"]
    assert "its last fault  it did not answer in time" in status(cluster)
    assert use(cluster, path).returncode == 0
    before = cluster.log().count("hang.so: zzz")
    with cluster.popen("sbatch", "--wrap", "true") as submission:
        wait_until(lambda: cluster.log().count("hang.so: zzz") > before, "it hangs again")
        cluster.kill(signum=signal.SIGKILL)
        submission.kill()
    wait_until(lambda: "crane-policy" not in cluster.programs().values(), "the runner has ended")


def test_a_nest_does_not_start_without_it(cluster):
    cluster.write("a b.lua", "version = 1")
    done = cluster.run("salloc", "crane", "nest", "-s", "PolicyPlugin=a b.lua", "true")
    assert done.returncode == 1 and "neither rank nor choose" in done.stderr
