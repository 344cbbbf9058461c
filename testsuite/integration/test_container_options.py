"""What commands say of containers with no runtime. The suite containers has the rest."""

import json

import pytest

from harness import ME
from rest_client import JOB, Api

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


def test_the_rest_api_takes_pyxiss_variables_and_the_filter_sees_the_image(make_cluster):
    rules = """
        function slurm_job_submit(job) job.comment = job.container_image or "none" return 0 end
        function slurm_job_modify() return 0 end"""
    api = Api(make_cluster, "JobSubmitPlugins=lua", files={"job_submit.lua": rules})
    variable, option = "PYXIS_CONTAINER_IMAGE=debian:12", "_SLURM_SPANK_OPTION_pyxis_container"
    images = {
        "none": ["PYXIS_OTHER=1", "PYXIS_CONTAINER_IMAGE="],
        "docker.io/library/debian:12": [variable],
        "nvcr.io/lab/torch:latest": [f"{option}_image=nvcr.io#lab/torch", variable],
    }
    for image, environment in images.items():
        job = api.submit(environment=environment, hold=True)
        assert api.cluster.field(job, "%k") == image
        shown = api.cluster.out("scontrol", "show", "job", job)
        assert (f"ContainerImage={image}" in shown) == (image != "none")
    causes = {
        "PYXIS_CONTAINER_MOUNTS=/a:b": '--container-mounts: "b" must be an absolute path',
        f"{option}_unshare=net": "container_unshare is not supported",
    }
    for entry, cause in causes.items():
        reply = api.ask("POST", "slurm/job/submit", {"job": {**JOB, "environment": [entry]}})
        assert reply.status != 200 and cause in reply.body["errors"][0]["source"]


def test_pyxis_is_not_needed(shell):
    shell.write(
        "plugstack.conf", "required /usr/lib/spank_pyxis.so sbatch_support=1 remap_root=1\r\n"
    )
    words = ("crane", "migrate", "--check", "--json", shell.write("slurm.conf", SMALL))
    report = json.loads(shell.out(*words))
    assert report["would_start"]
    found = {key["word"]: key["status"] for key in report["keys"]}
    assert (found["spank_pyxis.so"], found["remap_root=1"]) == ("not needed", "unsupported")
