"""Whatever fails, the user hears why and no pod is left."""

import contextlib
import os
import re
import select
import shutil
import signal
import socket
import socketserver
import threading

import pytest

from harness import wait_until
from pods import WAIT, Site

essential = pytest.mark.essential


def processes_of(site, *programs):
    return [pid for pid, program in site.programs().items() if program in programs]


def kill_each(site, program):
    for pid in processes_of(site, program):
        with contextlib.suppress(ProcessLookupError):  # an idle one goes with its agent
            os.kill(pid, signal.SIGKILL)


@essential
def test_a_missing_image(site):
    image = f"{site.depot.registry.host}/absent:1"
    done = site.sh("true", f"--container-image={image}", "-n3")
    assert done.returncode == 1
    assert done.stderr.count(f"cannot pull {image} without a login") == 1
    assert "not found" in done.stderr


@essential
def test_a_dead_runtime(site):
    job = site.batch(f"echo begun; {WAIT}; cat /etc/flavour")
    site.wait_file("out")
    site.depot.runtime.kill()
    try:
        done = site.sh("true")
        assert done.returncode == 1
        assert (
            f"runtime does not answer on {site.depot.runtime.socket}: Connection refused"
            in done.stderr
        )
        site.out("srun", "true")
        site.write("go", "")
        site.wait_state(job, "COMPLETED")
        assert site.read("out") == "begun\nplain\n" and site.homes()
    finally:
        site.depot.runtime.start()


class Stalling(socketserver.BaseRequestHandler):
    """Relays to the registry, and falls silent after 3 MiB of one connection's answers."""

    def handle(self):
        with socket.create_connection(self.server.registry) as registry:
            other, left = {self.request: registry, registry: self.request}, 3 << 20
            while left > 0:
                source = select.select(list(other), [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                other[source].sendall(data)
                left -= len(data)
            self.request.recv(1)


def test_a_slow_pull_shows_progress_and_can_be_cancelled(site):
    site.depot.registry.push("slow", files={"noise": site.write("noise", os.urandom(8 << 20))})
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Stalling) as relay:
        host, port = site.depot.registry.host.split(":")
        relay.registry, relay.daemon_threads = (host, int(port)), True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        job = site.batch("true", f"--container-image={host}:{relay.server_address[1]}/slow")
        progress = r"crane: pulling \S+/slow:latest: \d+ s, [1-3]\.\d of 9\.\d MiB"
        wait_until(lambda: re.search(progress, site.wait_file("errors")))
        site.out("scancel", job)
        site.wait_clear()
        relay.shutdown()


@essential
def test_a_pod_outlives_its_agent_and_goes_without_it(site):
    job = site.batch(f"echo begun; {WAIT}", "-wn1")
    site.wait_file("out")
    site.kill("n1")
    site.write("go", "")
    wait_until(lambda: not site.homes() and not site.depot.runtime.containers())
    site.up()
    site.wait_state(job, "COMPLETED")


@pytest.mark.parametrize(
    "victims",
    [
        ["crane-step"],
        ["crane-pod"],
        pytest.param(["craned", "crane-pod", "crane-step"], marks=essential),
    ],
)
def test_no_pod_leaks(site, victims):
    site.batch(f"echo begun; {WAIT}", "--no-requeue", "--container-network=account")
    site.wait_file("out")
    for program in victims:
        kill_each(site, program)
    wait_until(lambda: not processes_of(site, *set(victims) - {"crane-step"}))
    site.write("go", "")
    site.up()
    site.wait_clear()
    assert "veth" not in site.out("ip", "link")


@pytest.mark.parametrize("keeper_lives", [True, False])
def test_the_pods_of_a_lost_spool_are_removed(depot, keeper_lives):
    with Site(depot) as site:
        site.up()
        site.batch("echo begun; sleep 1000", "--no-requeue", "-wn1")
        site.wait_file("out")
        site.kill("n1")
        if not keeper_lives:
            kill_each(site, "crane-pod")
        shutil.rmtree(site.state / "nodes" / "n1")
        if not keeper_lives:
            assert depot.runtime.containers()
            site.up()
            site.said("true", "-wn1")
        wait_until(lambda: not depot.runtime.containers())


def test_the_sites_settings(depot):
    preloaded = depot.private.push("site/tools")
    depot.runtime.ctr("images", "pull", "--plain-http", "-u", "alice:secret", preloaded)
    own = f"ContainerSharedImages={depot.private.host}/site/*\nContainerMounts=/etc:/host:ro\n"
    with Site(depot, own + "ContainerNetwork=account\nContainerMountHome=yes\n") as site:
        site.up()
        script = f"ls /host/debian_version {site.conf} /sys/class/net/lo/mtu; ip -o link show eth0"
        assert "eth0" in site.said(script, f"--container-image={preloaded}")
        assert "eth0" not in site.said("ip link", "--container-network=host")
        site.wait_clear()
