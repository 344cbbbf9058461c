"""Slurm's own srun and salloc, where Slurm's daemons cannot say what is right: their PMIx fails in
the sandbox, and the faults are those of Crane's daemons."""

import subprocess

import pytest

from harness import PREFIX, SOURCE

pytestmark = pytest.mark.root

CONFORMANCE = SOURCE / "testsuite/conformance"
UP = "as root crane up --conf /etc/slurm/slurm.conf --dir /srv/state >&2"
PYXIS_STAND_IN = """
#include <slurm/spank.h>
SPANK_PLUGIN(pyxis, 1)
static int take(int value, const char *text, int is_remote) { return 0; }
int slurm_spank_init(spank_t spank, int count, char **words)
{
    static struct spank_option image = {"container-image", "IMAGE", "", 1, 0, take};
    static struct spank_option home = {"no-container-mount-home", 0, "", 0, 0, take};
    return spank_option_register(spank, &image) || spank_option_register(spank, &home);
}
"""


def lines(script, release="24.11", input=""):
    command = [CONFORMANCE / "sandbox", "--clients", f"slurm-{release}", PREFIX, "bash", "-c"]
    command.append((CONFORMANCE / "prelude.sh").read_text() + script)
    done = subprocess.run(command, input=input, stdout=subprocess.PIPE, text=True, timeout=600)
    return done.stdout.splitlines()


@pytest.mark.parametrize("release", ["24.11", "22.05"])
def test_an_all_reduce_through_pmix(release):
    script = """
        cat >sum.c
        mpicc.openmpi -o sum sum.c
        export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
        srun -Q -N 4 --ntasks-per-node=2 --mpi=pmix ./sum | sort
    """
    source = (SOURCE / "testsuite/integration/mpi/allreduce.c").read_text()
    expected = [f"rank {rank} of 8 on n{rank // 2 + 1} with 2 sum 36" for rank in range(8)]
    assert lines(script, release, source) == expected


def test_a_step_and_a_queued_salloc_outlive_the_daemons():
    script = f"""
        srun -Q -w n1 --exclusive sh -c 'touch up; until [ -e go ]; do sleep 0.1; done; echo step' &
        until_true test -e up
        salloc -w n1 echo allocation 2>log &
        until_true grep -q queued log
        as root crane down --conf /etc/slurm/slurm.conf --dir /srv/state >&2
        {UP}
        touch go
        wait
    """
    assert lines(script) == ["step", "allocation"]


def test_a_job_whose_salloc_died_in_the_queue_is_released():
    script = """
        salloc --hold true 2>log &
        until_true grep -q queued log
        kill -KILL $!
        scontrol release 1
        wait_empty
        squeue -h -t all -o %T
    """
    assert lines(script) == ["FAILED"]


def test_srun_ends_if_its_liaison_is_killed():
    script = """
        srun -Q -N 2 sh -c 'touch up; exec sleep 600' &
        until_true test -e up
        kill -KILL "$(pgrep -u alice -x crane-liaison)"
        wait $! || echo failed
        wait_empty
    """
    assert lines(script) == ["failed"]


def test_srun_fails_if_a_node_cannot_start_its_tasks():
    script = """
        srun -Q --mpi=cray_shasta true 2>log || echo failed
        grep -c 'slurmstepd-n1.*cray_shasta' log
    """
    assert lines(script) == ["failed", "1"]


def test_the_options_of_a_pyxis_plug_in_are_not_dropped():
    """The site runs no containers, so whatever asks for one must fail."""
    script = f"""
        headers=$(dirname "$(realpath "$(command -v srun)")")/../include
        cc -shared -fPIC -I "$headers" -o pyxis.so -x c -
        as root crane down --conf /etc/slurm/slurm.conf --dir /srv/state >&2
        echo ContainerRuntime=none | as root tee /etc/slurm/crane.conf >&2
        {UP}
        echo "required $PWD/pyxis.so" | as root tee /etc/slurm/plugstack.conf >&2
        asked="--container-image=debian --no-container-mount-home"
        sbatch -Q --export=NONE -o out $asked --wrap 'echo ran'
        wait_empty
        cat out
        srun -Q $asked echo ran 2>&1 || true
        salloc -Q srun -Q $asked echo ran 2>&1 || true
        salloc -Q $asked srun -Q --container-image=none echo outside
    """
    said = lines(script, input=PYXIS_STAND_IN)
    assert sum("runs no containers" in line for line in said) == 3, said
    assert "ran" not in said and said[-1] == "outside"
