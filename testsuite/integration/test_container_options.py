"""What commands say of containers with no runtime. The suite containers has the rest."""

import json

import pytest

from harness import ME

SMALL = "ClusterName=c\nSlurmctldHost=head\nNodeName=n1\nPartitionName=p Nodes=n1\n"


def test_bad_options_are_refused_by_name(cluster):
    causes = {
        "image=./torch.sqsh": "is not in a registry",
        "image=Ubuntu": "small letters",
        "mounts=/a:/b:rshared": '"rshared" is not supported',
        "mounts=/a:b": '"b" must be an absolute path',
        "name=../x": "is no name for a container",
        "network=host,fast": "can have no other",
        "save=out.sqsh": "is not supported",
    }
    for option, cause in causes.items():
        done = cluster.run("sbatch", f"--container-{option}", "--wrap", "true")
        assert done.returncode == 1 and f"--container-{option.split('=')[0]}: " in done.stderr
        assert cause in done.stderr
    assert "need -container-image" in cluster.run("bsub", "-container-mounts", "/a", "true").stderr
    assert "is not supported" in cluster.run("ccon", "run", "--privileged", "debian").stderr
    assert cluster.out("squeue", "-h", "-t", "all") == ""
    done = cluster.run("srun", "--container-workdir=/", "--container-writable", "true")
    assert done.returncode == 0 and "--container-workdir has no effect" in done.stderr
    assert "--container-writable: the image's files keep their owners" in done.stderr


@pytest.mark.parametrize("runtime", ["none", "{dir}/absent.sock"])
def test_a_job_never_runs_outside_the_container_that_it_asked_for(make_cluster, shell, runtime):
    cluster = make_cluster(
        files={"crane.conf": f"ContainerRuntime={runtime.format(dir=shell.dir)}"}
    )
    cause = "does not answer" if ME == "root" else "an agent that is root"
    cause = "runs no containers" if runtime == "none" else cause
    done = cluster.run("srun", "-n2", "--container-image=debian", "touch", "ran")
    assert done.returncode == 1 and done.stderr.count(cause) == 1
    job = cluster.submit("--container-image=debian", "--wrap", "touch ran")
    cluster.wait_state(job, "FAILED")
    assert cause in cluster.out("crane", "why", job)
    assert "docker.io/library/debian:latest" in cluster.out("ccon", "ps", "-a")
    assert not (cluster.work / "ran").exists()


def test_pyxis_is_not_needed(shell):
    shell.write(
        "plugstack.conf", "required /usr/lib/spank_pyxis.so sbatch_support=1 remap_root=1\r\n"
    )
    words = ("crane", "migrate", "--check", "--json", shell.write("slurm.conf", SMALL))
    report = json.loads(shell.out(*words))
    assert report["would_start"]
    found = {key["word"]: key["status"] for key in report["keys"]}
    assert (found["spank_pyxis.so"], found["remap_root=1"]) == ("not needed", "unsupported")
