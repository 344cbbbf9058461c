"""GPUs beyond what stock Slurm can show here. NVML is a stand-in: see nvml_stand_in.c."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import SOURCE, wait_until

TWO = "gpu 1 0 NVIDIA A100-SXM4-40GB\ngpu 0 0 NVIDIA L4\n"
SHOW = "echo $CUDA_VISIBLE_DEVICES/${SLURM_STEP_GPUS-$SLURM_JOB_GPUS}/$ROCR_VISIBLE_DEVICES"
TYPES = "GresTypes=gpu,shard\nJobAcctGatherFrequency=task=1"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    place = tmp_path_factory.mktemp("nvml")
    flags = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).split()
    source = Path(__file__).with_name("nvml_stand_in.c")
    command = ["cc", "-shared", "-fPIC", f"-I{SOURCE}/src", *flags, source]
    subprocess.run([*command, "-o", place / "libnvidia-ml.so.1"], check=True)
    return place


def set_machine(cluster, gpus):
    cluster.write("new", gpus).rename(cluster.work / "gpus")


@pytest.fixture
def detect(make_cluster, library):
    """Starts a cluster of one node, on a machine where NVML finds these GPUs."""

    def start(gpus, gres, lines="", cores=4, conf=""):
        node = f"NodeName=n1 CPUs={cores} RealMemory=4000 Gres={gres}"
        files = {"gres.conf": "AutoDetect=nvml\n" + lines}
        cluster = make_cluster(TYPES + conf, node, files=files, start=False)
        cluster.env.update(LD_LIBRARY_PATH=library, STAND_IN_GPUS=cluster.work / "gpus")
        if gpus is not None:
            set_machine(cluster, gpus)
        cluster.up()
        return cluster

    return start


def visible(cluster, *options):
    return cluster.out("srun", "-Q", *options, "sh", "-c", SHOW)


def reason(cluster):
    return cluster.out("sinfo", "-h", "-R", "-o", "%E")


def hold(cluster, *options):
    job = cluster.submit(*options, "--wrap", SHOW + "; sleep 300")
    return job, cluster.wait_file(f"slurm-{job}.out").strip()


def test_gpus_are_numbered_as_the_driver_has_them(detect):
    cluster = detect(TWO, "gpu:l4:1,gpu:A100:1,shard:4")
    assert visible(cluster, "--gres=gpu:A100:1") == "0/0/"
    assert visible(cluster, "--gres=gpu:l4:1") == "1/1/"
    assert [hold(cluster, "--gres=shard:2")[1] for _ in range(2)] == ["0/0/", "1/1/"]


def test_some_of_a_machines_gpus_go_by_uuid(detect):
    assert visible(detect(TWO, "gpu:l4:1"), "-G1") == "GPU-0/0/"


@pytest.fixture
def cpus():
    own = sorted(os.sched_getaffinity(0))
    cores = {Path(f"/sys/devices/system/cpu/cpu{n}/topology/core_cpus").read_text() for n in own}
    if len(cores) < 2 or own[-1] > 63:
        pytest.skip("needs two cores, and at most 64 CPUs")
    return own


def test_cores_are_detected(detect, cpus):
    cluster = detect(f"gpu 0 {1 << cpus[-1]} NVIDIA L4\n", "gpu:1", cores=os.cpu_count())
    job, _ = hold(cluster, "-G1")
    assert re.search(r"CPU_IDs=[1-9]", cluster.out("scontrol", "-d", "show", "job", job))


def test_running_jobs_keep_their_gpus_through_restarts(detect):
    cluster = detect(TWO, "gpu:l4:1,gpu:a100:1")
    assert hold(cluster, "--gres=gpu:l4:1")[1] == "1/1/"
    cluster.out("scontrol", "reconfigure")
    cluster.restart()
    cluster.restart("n1")
    assert "gpu:l4:1(IDX:1)" in cluster.out("scontrol", "-d", "show", "node", "n1")
    assert visible(cluster, "-G1") == "0/0/"
    assert reason(cluster) == ""


def test_a_node_waits_for_its_driver_and_for_all_of_its_gpus(detect):
    cluster = detect(None, "gpu:2")
    assert reason(cluster) == "NVML cannot start: Driver Not Loaded"
    job = cluster.submit("-G2", "--wrap", SHOW)
    set_machine(cluster, "gpu 0 0 NVIDIA L4\n")
    wait_until(lambda: reason(cluster) == "gres/gpu count reported lower than configured (1 < 2)")
    set_machine(cluster, TWO)
    assert cluster.wait_file(f"slurm-{job}.out") == "0,1/0,1/\n"


def test_a_stated_file_must_be_detected(detect):
    cluster = detect(TWO, "gpu:l4:1", "Name=gpu Type=l4 File=/dev/null\n")
    assert reason(cluster) == "gres/gpu:l4 was not detected at /dev/null"


def test_detection_begins_at_a_reconfiguration(detect):
    cluster = detect(TWO, "gpu:2", "NodeName=n1 AutoDetect=off\n")
    assert visible(cluster, "-G2") == "//"
    (cluster.dir / "gres.conf").write_text("AutoDetect=nvml\n")
    cluster.out("scontrol", "reconfigure")
    assert visible(cluster, "-G2") == "0,1/0,1/"


@pytest.fixture
def mig_minors():
    """What the driver would put in /proc, in the tests' own mount namespace."""
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/proc/driver"], check=True)
    Path("/proc/driver/nvidia-caps").mkdir()
    lines = [f"gpu3/gi{n}/access {10 * n}\ngpu3/gi{n}/ci0/access {10 * n + 1}\n" for n in (1, 7, 8)]
    Path("/proc/driver/nvidia-caps/mig-minors").write_text("config 1\n" + "".join(lines))
    yield
    subprocess.run(["umount", "/proc/driver"], check=True)


@pytest.mark.root
def test_mig_instances_go_by_uuid(mig_minors, detect):
    name = "NVIDIA A100-SXM4-40GB"
    profiles = {1: "3g.20gb", 7: "1g.5gb", 8: "1g.5gb"}
    instances = "".join(f"mig {n} 0 {name} MIG {profile}\n" for n, profile in profiles.items())
    cluster = detect(
        f"gpu 3 0 {name}\n{instances}gpu 4 0 {name}\n", "gpu:a100:1,gpu:1g.5gb:2,gpu:3g.20gb:1"
    )
    assert visible(cluster, "--gres=gpu:1g.5gb:2") == "MIG-7,MIG-8/1,2/"
    assert visible(cluster, "--gres=gpu:a100:1") == "GPU-4/3/"
    files = "/dev/nvidia3 /dev/nvidia-caps/nvidia-cap70 /dev/nvidia-caps/nvidia-cap71"
    assert f"nvidia_a100-sxm4-40gb_1g.5gb, MIG-7, at {files}" in cluster.log("n1")


@pytest.mark.parametrize("rest", ["", " & until [ -e go ]; do sleep 0.05; done"])
def test_use_is_counted_for_the_job_whose_processes_they_are(detect, rest):
    """With `rest`, the script ends before its step."""
    cluster = detect(TWO, "gpu:2")
    work = "sh -c 'sleep 300 & echo $! >{}; wait'"
    busy = cluster.submit("-G1", "--wrap", "srun " + work.format("busy") + rest)
    other = cluster.submit("-G1", "--wrap", work.format("other"))
    pids = [cluster.wait_file(name).strip() for name in ("busy", "other")]
    first, second = TWO.splitlines()
    uses = [f"use {pids[0]} 512 80"] * 4 + [f"use {os.getpid()} 999 99"]
    set_machine(cluster, "\n".join([first, *uses, second, f"use {pids[1]} 300 0", ""]))
    usage = cluster.out("sstat", "-nP", "-o", "TRESUsageInTot", "-j", f"{busy}.0")
    assert "gres/gpumem=2G,gres/gpuutil=320," in usage
    time.sleep(0.5)  # so that over a second of busy time can be counted
    # The agent has counted the survey in which it sees a change.
    set_machine(cluster, cluster.read("gpus") + "gpu 5 0 NVIDIA T4\n")
    wait_until(lambda: "nvidia_t4" in cluster.log("n1"))
    cluster.write("go", "")
    for pid in pids[1:] if rest else pids:
        os.kill(int(pid), 15)
    cluster.wait_empty()
    assert "at most 2048 MiB of GPU memory" in cluster.out("crane", "why", busy)
    assert "busy for 00:00:00" not in cluster.out("crane", "why", busy)
    assert "busy for 00:00:00 in all" in cluster.out("crane", "why", other)
    assert "at most 300 MiB of GPU memory" in cluster.out("crane", "why", other)


@pytest.fixture
def plain(make_cluster):
    node = "NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:new:1,gpu:old:1,shard:8"
    lines = "Name=gpu Type=new File=/dev/zero\nName=gpu Type=old File=/dev/null\n"
    return make_cluster(TYPES, node, files={"gres.conf": lines})


def test_devices_are_numbered_in_the_order_of_their_files(plain):
    assert visible(plain, "--gres=gpu:old:1") == "0/0/0"


def linked(make_cluster, rows, **options):
    files = ["/dev/full", "/dev/null", "/dev/random", "/dev/zero"]
    lines = "".join(f"Name=gpu File={file} Links={row}\n" for file, row in zip(files, rows))
    node = "NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:4"
    return make_cluster(TYPES, node, files={"gres.conf": lines}, **options)


def test_gpus_with_the_most_links_go_together(make_cluster):
    cluster = linked(make_cluster, ["-1,0,1,0", "0,-1,1,4", "1,1,-1,0", "0,4,0,-1"])
    assert visible(cluster, "-G3") == "1,2,3/1,2,3/1,2,3"
    cluster.wait_empty()
    step = cluster.out("salloc", "-G4", "srun", "-G2", "printenv", "SLURM_STEP_GPUS")
    assert step == "1,3"
    cluster.wait_empty()
    assert [hold(cluster, "-G2")[1] for _ in range(2)] == ["1,3/1,3/1,3", "0,2/0,2/0,2"]


@pytest.mark.parametrize("row", ["-1,x", "-1,", "-2", "1024"])
def test_bad_links_are_refused(make_cluster, row):
    done = linked(make_cluster, [row], start=False).crane("up")
    assert done.returncode != 0 and re.search(r"gres.conf.*1.*Links is not a list", done.stderr)


def test_more_shards_than_a_gpu_has_are_refused(plain):
    done = plain.run("sbatch", "--gres=shard:5", "--wrap", "true")
    assert "Requested node configuration is not available" in done.stderr


def test_steps_share_their_jobs_shards(plain):
    hold(plain, "--gres=gpu:old:1")
    show = f"sh -c 'echo $SLURM_SHARDS_ON_NODE; {SHOW}'"
    script = f"#!/bin/sh\nfor n in 2 4; do srun -n1 --gres=shard:$n {show}; done\n"
    plain.run("sbatch", "-W", "-o", "out", "--gres=shard:3", input=script)
    lines = plain.read("out").splitlines()
    assert lines[:2] == ["2", "1/1/1"]
    assert "Invalid generic resource" in lines[2]


@pytest.mark.parametrize("method", ["closest", "per_task:1", "single:1"])
def test_a_bound_task_gets_the_gpu_beside_its_core(make_cluster, cpus, method):
    node = "NodeName=n1 Sockets=2 CoresPerSocket=1 RealMemory=4000 Gres=gpu:2"
    lines = "Name=gpu File=/dev/null Cores=1\nName=gpu File=/dev/zero Cores=0\n"
    cluster = make_cluster(TYPES + "\nTaskPlugin=task/affinity", node, files={"gres.conf": lines})
    shown = visible(cluster, "-ln2", "-G2", "--cpu-bind=cores", f"--gpu-bind={method}")
    assert sorted(shown.splitlines()) == ["0: 1/1/1", "1: 0/0/0"]


def test_a_node_that_is_given_no_gpus_may_have_all_that_it_detects(make_cluster, library):
    files = {"gres.conf": "AutoDetect=nvml\n", "crane.conf": "DetectHardware=YES\n"}
    cluster = make_cluster(TYPES, "NodeName=n1", files=files, start=False)
    cluster.env.update(LD_LIBRARY_PATH=library, STAND_IN_GPUS=cluster.work / "gpus")
    cluster.up()
    assert cluster.out("sinfo", "-h", "-o", "%T %G") == "idle (null)"
    set_machine(cluster, TWO)
    wait_until(lambda: cluster.out("bhosts", "-noheader", "-o", "ngpus status") == "2 ok")
    assert visible(cluster, "--gres=gpu:nvidia_l4:1") == "1/1/"
    cluster.out("scontrol", "reconfigure")
    assert visible(cluster, "-G2") == "0,1/0,1/"


ENERGY = "\nAcctGatherEnergyType=acct_gather_energy/gpu\nAcctGatherNodeFreq=1"


def metered(first, second, milliwatts=0):
    """The counters are in joules. A GPU with none has 0."""
    return "".join(
        f"gpu {minor} 0 NVIDIA {name}\npow {joules * 1000} {milliwatts} x\n"
        for minor, name, joules in ((1, "A100", first), (0, "L4", second))
    )


def joules_so_far(cluster, step):
    return int(cluster.run("sstat", "-nPj", step, "-o", "ConsumedEnergyRaw").stdout or -1)


def test_a_job_is_charged_the_energy_of_its_own_gpus(detect):
    cluster = detect(metered(1, 1), "gpu:a100:1,gpu:l4:1", conf=ENERGY)
    probe, _ = hold(cluster, "-G2")
    counter = iter(range(2, 10**6))

    def is_read():
        set_machine(cluster, metered(next(counter), 1))
        return joules_so_far(cluster, f"{probe}.batch") > 0

    wait_until(is_read, "the counters are read")
    set_machine(cluster, metered(10**7, 1))
    wait_until(lambda: joules_so_far(cluster, f"{probe}.batch") > 10**6, "they are at rest")
    cluster.out("scancel", probe)
    wait = "echo >{}; until [ -e go ]; do sleep 0.05; done"
    script = cluster.submit("--gres=gpu:a100:1", "--mem=1", "--wrap", wait.format("a"))
    step = f"srun sh -c '{wait.format('b')}'"
    stepped = cluster.submit("--gres=gpu:l4:1", "--mem=1", "--wrap", step)
    cluster.wait_file("a"), cluster.wait_file("b")
    set_machine(cluster, metered(10**7 + 2500, 1 + 71))
    wait_until(lambda: joules_so_far(cluster, f"{stepped}.0") == 71, "sstat has the step's")
    assert cluster.out("sstat", "-nPj", f"{script}.batch", "-o", "ConsumedEnergy") == "2.50K"
    cluster.write("go", "")
    cluster.wait_empty()
    shown = cluster.out("sacct", "-nPo", "JobID,ConsumedEnergyRaw").split()
    used = dict(line.split("|") for line in shown)
    assert [used[script], used[stepped], used[f"{stepped}.0"]] == ["2500", "71", "71"]
    total = str(int(used[probe]) + 2571)
    report = ["sreport", "-nPt", "seconds", "user", "top", "start=now-2hours", "end=now+1hour"]
    assert cluster.out(*report, "format=Energy") == total
    assert cluster.out(*report, "-T", "energy", "format=Used") == total


def test_a_gpu_with_no_counter_is_counted_by_its_power(detect):
    cluster = detect(metered(0, 0, 300000), "gpu:2", conf=ENERGY)
    job, _ = hold(cluster, "-G1")
    wait_until(lambda: joules_so_far(cluster, f"{job}.batch") >= 300, "a second is counted")
