"""What a user's variables, links and eavesdropping must not gain. test_channel.py has impostors of
nodes and of the controller, and test_agent_root.py has links in a script's paths."""

import contextlib
import os
from pathlib import Path

import pytest

from accounts import USERS
from harness import wait_until
from test_channel import keep_running
from test_steps_network import StepSite

pytestmark = [pytest.mark.root, pytest.mark.essential]

ALICE = USERS["alice"]
SITE_SCRIPTS = "Prolog Epilog PrologSlurmctld EpilogSlurmctld MailProg TaskProlog TaskEpilog"
SNIFFER = """
import socket, sys
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
wire.setsockopt(socket.SOL_SOCKET, 33, 1 << 26)  # SO_RCVBUFFORCE
print(flush=True)
with open("capture", "wb") as capture:
    while b"the last packet" not in (packet := wire.recv(1 << 17)):
        capture.write(packet)
"""


def holders_of(cluster, text):
    """The effective uids of the processes that were started with it in their environment."""
    uids = set()
    for pid in cluster.processes():
        with contextlib.suppress(OSError, IndexError):
            if text in Path(f"/proc/{pid}/environ").read_bytes():
                uids.add(int(Path(f"/proc/{pid}/status").read_text().split("Uid:")[1].split()[1]))
    return uids


def test_a_jobs_variables_reach_no_process_of_roots(make_cluster):
    cluster = make_cluster(start=False)
    witnessed, library = cluster.write("witnessed", "", 0o666), cluster.work / "witness.so"
    source, flags = Path(__file__).with_name("witness.c"), ["-shared", "-fPIC", "-D_GNU_SOURCE"]
    cluster.out("cc", *flags, f'-DWITNESSED="{witnessed}"', "-o", library, source)
    start_up = cluster.write("start-up", f"echo $EUID shell >>{witnessed}\n")
    hook = cluster.write("hook", "#!/bin/bash\n/bin/true\n", 0o755)
    cluster.configure("".join(f"{key}={hook}\n" for key in SITE_SCRIPTS.split()))
    cluster.up()
    wait = "sh -c 'echo >began; until [ -e go ]; do sleep 0.05; done'"
    options = ["-N2", "--mail-type=ALL", "--get-user-env", f"--wrap=srun --mpi=pmix {wait}"]
    variables = {"LD_PRELOAD": library, "BASH_ENV": start_up}
    job = cluster.submit(*options, user="alice", env=variables)
    cluster.wait_file("began")
    assert holders_of(cluster, b"LD_PRELOAD=") == {ALICE}
    cluster.write("go", "")
    cluster.wait_state(job, "COMPLETED")
    seen = set(witnessed.read_text().splitlines())
    assert {f"{ALICE} sh", f"{ALICE} srun"} <= seen
    assert {line.split()[0] for line in seen} == {str(ALICE)}


@pytest.mark.parametrize("target", ["secret", "closed/new"])
@pytest.mark.parametrize(
    "command",
    [
        "srun -o own/link%t echo mine",
        "srun -e own/link%t --open-mode=append ls absent",
        "srun -i own/link%t cat",
        "srun --bcast=own/link0 /bin/true",
        "salloc sbcast -f /etc/passwd own/link0",
        "salloc sbcast -fp /etc/passwd own/folder/new",
    ],
)
def test_links_in_a_steps_paths_gain_nothing(cluster, command, target):
    secret, closed = cluster.write("secret", "root's\n", 0o600), cluster.work / "closed"
    closed.mkdir(0o700)
    before = secret.stat()
    links = f"mkdir own; ln -s ../{target} own/link0; ln -s ../closed own/folder"
    cluster.out("sh", "-ec", links, user="alice")
    done = cluster.run(*command.split(), user="alice")
    has_replaced_the_link = not (cluster.work / "own/link0").is_symlink()
    assert has_replaced_the_link or "Permission denied" in done.stderr
    assert "root's" not in done.stdout and not list(closed.iterdir())
    assert secret.stat() == before and secret.read_text() == "root's\n"


def test_a_job_can_plant_no_link_in_the_spool(cluster):
    secret = cluster.write("secret", "root's\n", 0o600)
    before = secret.stat()
    script = f"""
        folder=$(dirname $0)
        chmod u+w $folder; ln -sf {secret} $0; ln -s {cluster.work} $folder/folder
        for place in $folder/.. $folder/../..; do ! ln -s {secret} $place/planted || exit; done
        echo $folder >folder
    """
    cluster.submit("-W", "--wrap", script, user="alice")
    wait_until(lambda: not os.path.lexists(cluster.read("folder").strip()), "its folder has gone")
    assert secret.stat() == before and secret.read_text() == "root's\n"


@pytest.fixture
def site():
    yield from keep_running(StepSite("ipv4"))


def test_a_capture_of_the_whole_network_shows_no_script_or_environment(site):
    private = {"user": "alice", "env": {"PASSWORD": "classified-variable"}}
    show = "echo $PASSWORD | tr a-z A-Z # classified-script"
    with site.switch.popen("/usr/bin/python3", "-c", SNIFFER) as sniffer:
        try:
            assert sniffer.stdout.readline()
            for machine in site.desk, site.n1:
                machine.out("sbatch", "-W", "-w", "n2", "-o", "out", "--wrap", show, **private)
                assert site.read("out") == "CLASSIFIED-VARIABLE\n"
                step = machine.out("srun", "-w", "n2", "sh", input=show, **private)
                assert step == "CLASSIFIED-VARIABLE"
            site.desk.out("bash", "-c", f"echo the last packet >/dev/udp/{site.head.address}/9")
            assert sniffer.wait(60) == 0
        finally:
            sniffer.kill()
    capture = (site.work / "capture").read_bytes()
    assert b"MUNGE:" in capture and b"classified" not in capture.lower()
