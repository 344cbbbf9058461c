"""Upgrades with jobs running, and the rules by which releases understand each other.

$CRANE_OLD_PREFIX is the installed release to upgrade from. Without it, this one is its own.
"""

import itertools
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

import native
import schemas
from harness import PATIENCE_S, PREFIX, is_running, wait_until
from rest_client import Api
from stand_in import ORDER, REFUSAL, REPORT, REQUEST, pack_frame, receive_frame

essential = pytest.mark.essential

OLD_PREFIX = Path(os.environ.get("CRANE_OLD_PREFIX", PREFIX))
DAEMONS = "controller", "node n1", "accounting", "gateway"
UNKNOWN = b"\xfa\xf0\x04\x00"  # an empty field 9999
ORDERS = [
    pytest.param(order, marks=[essential] * (order in (DAEMONS, DAEMONS[::-1])))
    for order in itertools.permutations(DAEMONS)
]


def install(prefix, into):
    """As a package does: each file is replaced, and not written over."""
    for path in [*prefix.glob("sbin/*"), *prefix.glob("lib/crane/*"), prefix / "bin/crane"]:
        place = into / path.relative_to(prefix)
        place.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file():
            os.replace(shutil.copy(path, into / "new"), place)


def pid_of(cluster, daemon):
    status = cluster.crane("status").stdout
    return int(re.search(rf"^{daemon} +running, pid (\d+)", status, re.M)[1])


def use(api):
    job = api.cluster.submit("-W", "-N2", "--wrap", "srun true")
    assert api.done("GET", f"slurm/job/{job}")["jobs"][0]["job_state"] == ["COMPLETED"]
    assert api.cluster.out("sacct", "-nXPo", "State", "-j", job) == "COMPLETED"


@pytest.mark.parametrize("order", ORDERS, ids=", ".join)
def test_daemons_are_upgraded_in_any_order_with_jobs_running(make_cluster, order):
    api = Api(make_cluster, start=False)
    cluster, path = api.cluster, api.cluster.env["PATH"]
    prefix = cluster.dir / "prefix"
    install(OLD_PREFIX, prefix)
    cluster.env["PATH"] = f"{prefix}/bin:{OLD_PREFIX}/bin:{path}"
    cluster.up()
    task = "sh -c 'echo >>began; until [ -e go ]; do sleep 0.1; done; echo ended'"
    running = cluster.submit("-N2", "-o", "out", "--wrap", f"srun {task}; exit 3")
    waiting = cluster.submit("-d", f"afternotok:{running}", "--wrap", "true")
    wait_until(lambda: cluster.wait_file("began") == "\n\n")

    install(PREFIX, prefix)
    cluster.env["PATH"] = f"{prefix}/bin:{path}"
    use(api)
    for daemon in order:
        pid = pid_of(cluster, daemon)
        assert os.readlink(f"/proc/{pid}/exe").endswith("(deleted)")
        os.kill(pid, signal.SIGTERM)
        wait_until(lambda: not is_running(pid))
        cluster.up()
        use(api)
    cluster.write("go", "")
    cluster.wait_state(waiting, "COMPLETED")
    assert cluster.read("began") == "\n\n" and cluster.read("out") == "ended\n" * 2
    assert cluster.out("sacct", "-nPo", "ExitCode", "-j", running).split() == ["3:0", "3:0", "0:0"]


@essential
def test_no_released_field_has_changed_its_number_or_type():
    present = schemas.present()
    for line in Path(__file__).with_name("released.txt").read_text().splitlines():
        name, *parts = line.split()
        assert set(parts) <= set(present[name]), name


@essential
@pytest.mark.root
def test_what_a_later_release_asks_is_refused_by_name_or_does_no_harm(cluster):
    def ask(text, part=None):
        request = native.message("Request", text)
        (part(request) if part else request).MergeFromString(UNKNOWN)
        return native.ask(cluster, "root", request.SerializeToString())

    assert "does not know that request" in ask("").detail
    submit = 'submit { script: "#!" spec { work_dir: "/" resources {} } }'
    refusal = ask(submit, lambda request: request.submit.spec.resources).detail
    assert "too old" in refusal and "field 9999 of Resources" in refusal
    assert not cluster.out("squeue", "-h", "-tall")
    assert ask("list_nodes {}", lambda request: request.list_nodes).nodes.rows
    with native.connect(cluster, "root") as link:
        link.sendall(b"C\x02" + pack_frame(REQUEST, b"")[2:])
        kind, _, text = receive_frame(link)
        assert kind == REFUSAL and b"version 2 came to a program of version 1" in text


@essential
@pytest.mark.root
def test_a_later_releases_reports_and_orders_are_logged_and_passed_over(make_cluster):
    cluster = make_cluster(nodes="NodeName=n1 CPUs=1")
    cluster.kill("n1")
    hello = native.message("Report", 'hello { cluster: "test" node: "n1" machine {} }')
    hello.hello.MergeFromString(UNKNOWN)
    heartbeat = native.message("Report", "heartbeat {}")
    with native.connect(cluster, "root") as link:
        for body in hello.SerializeToString(), UNKNOWN, heartbeat.SerializeToString():
            link.sendall(pack_frame(REPORT, body))
        orders = (native.classes()["Order"].FromString(receive_frame(link)[2]) for _ in "12")
        assert {order.WhichOneof("what") for order in orders} == {"welcome", "heartbeat"}
    assert "node n1 sent a report of a later release" in cluster.log()

    cluster.up()
    agent, path = cluster.pid("n1"), cluster.dir / "run/controller.sock"
    cluster.kill()
    path.unlink()
    with socket.create_server(str(path), family=socket.AF_UNIX) as server:
        server.settimeout(PATIENCE_S)
        while receive_frame(link := server.accept()[0])[0] != REPORT:
            link.close()
        with link:
            leave = native.message("Order", "exit: true").SerializeToString()
            link.sendall(pack_frame(ORDER, UNKNOWN) + pack_frame(ORDER, leave))
            wait_until(lambda: not is_running(agent), "it has obeyed the next order")
    assert "an order of a later release (kind 9999)" in cluster.log("n1")
