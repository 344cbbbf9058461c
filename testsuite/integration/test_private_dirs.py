"""job_container.conf: each job's own /tmp and /dev/shm."""

import os

import pytest

from site_scripts import scripted, until, wait_node, write_script

pytestmark = pytest.mark.root

CONF = "JobContainerType=job_container/tmpfs\nPrologFlags=Contain"


def contained(make_cluster, more="", **options):
    """The tests' own files are under /tmp, so another directory stands for it."""
    text = "AutoBasePath=true\nBasePath={dir}/jobs/%n Dirs={dir}/scratch,/dev/shm\n" + more
    cluster = scripted(make_cluster, CONF, files={"job_container.conf": text}, **options)
    cluster.scratch = cluster.dir / "scratch"
    cluster.scratch.mkdir()
    return cluster


def test_a_job_and_its_steps_share_directories_that_nobody_else_sees(make_cluster):
    cluster = contained(make_cluster)
    name = cluster.dir.name
    (cluster.scratch / "public").touch()
    script = f"""cd {cluster.scratch}; echo mine >file; touch /dev/shm/{name}
        ln -s {cluster.work} link
        mkdir -m0 locked; echo >{cluster.work}/made; cd {cluster.work}; {until('go')}
        sbcast made {cluster.scratch}/copy; srun --mpi=pmix ls {cluster.scratch} /dev/shm/{name}"""
    job = cluster.submit("-w", "n1", "-o", "out", "--wrap", script, user="alice")
    cluster.wait_file("made")
    assert os.listdir(cluster.scratch) == ["public"] and not os.path.exists(f"/dev/shm/{name}")
    other = f"ls {cluster.scratch}; test ! -e /dev/shm/{name}"
    assert cluster.out("srun", "-w", "n1", "sh", "-c", other, user="alice") == ""

    cluster.restart("n1")
    cluster.write("go", "")
    cluster.wait_state(job, "COMPLETED")
    listed = [f"/dev/shm/{name}", f"{cluster.scratch}:", "copy", "file", "link", "locked"]
    assert cluster.read("out").split() == listed
    cluster.wait_empty()
    assert os.listdir(cluster.dir / "jobs/n1") == [] and (cluster.work / "made").exists()


def test_the_namespaces_scripts_run_and_a_node_can_do_without(make_cluster):
    more = "CloneNSScript={dir}/work/made CloneNSEpilog={dir}/work/last\n"
    more += "NodeName=n2 BasePath=none\n"
    cluster = contained(make_cluster, more)
    inside = "nsenter --mount=$SLURM_NS"
    write_script(cluster, "made", f"{inside} touch {cluster.scratch}/for-$SLURM_JOB_USER")
    write_script(cluster, "last", f"{inside} ls {cluster.scratch} >left")
    cluster.out("srun", "-w", "n1", "touch", cluster.scratch / "result", user="bob")
    cluster.wait_empty()
    assert cluster.read("left") == "for-bob\nresult\n"
    cluster.out("srun", "-w", "n2", "touch", cluster.scratch / "shared")
    assert os.listdir(cluster.scratch) == ["shared"]

    cluster.scratch.joinpath("shared").unlink()
    cluster.scratch.rmdir()
    assert "cannot give the job its own" in cluster.run("srun", "-w", "n1", "true").stderr
    wait_node(cluster, "n1", "drained", "Prolog error")
