"""CraneSched's names for the commands."""


def test_each_name_is_its_slurm_command(cluster):
    options = "#CBATCH --nodes 2\n#SBATCH -o out\n#CBATCH -J mixed\n"
    script = f"#!/bin/sh\n{options}crun printenv SLURMD_NODENAME\n"
    job = cluster.out("cbatch", "--parsable", "-W", cluster.write("job.sh", script))
    assert sorted(cluster.read("out").split()) == ["n1", "n2"]
    assert cluster.out("cacct", "-nPXj", job, "-o", "JobName") == "mixed"

    held = cluster.submit(cluster.write("held.sh", "#!/bin/sh\n#CBATCH --hold\n"))
    assert cluster.out("cqueue", "-hj", held, "-o", "%r") == "JobHeldUser"
    assert "JobState=PENDING" in cluster.out("ccontrol", "show", "job", held)
    cluster.out("ccancel", held)
    cluster.wait_state(held, "CANCELLED")

    assert cluster.out("cinfo", "-h", "-o", "%R") == "batch"
    assert cluster.out("calloc", "-Q", "echo", "inside") == "inside"
    assert "root" in cluster.out("cacctmgr", "-nP", "show", "account").split("|")
