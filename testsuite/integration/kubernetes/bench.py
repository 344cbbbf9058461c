"""Times the binding of pods by Crane and by kube-scheduler, on simulated nodes.

backlog: the pods exist, and the clock starts with the scheduler's process.
stream:  the scheduler runs, and the clock starts as eight clients begin to make the pods.
"""

import argparse
import collections
import contextlib
import os
import re
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Cluster, wait_until
from stage import ADMIN, PROGRAMS, Bridge, Kubernetes

SCHEDULERS = {"Crane": "crane", "kube-scheduler": "default-scheduler"}
METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
CLIENTS = 8


def cpu_seconds(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def follow_bindings(kube, version, count):
    """The times of so many bindings after this version. A busy server ends watches."""
    headers = {"Authorization": f"Bearer {ADMIN}", "Accept": METADATA}
    times = []
    while True:
        path = f"/api/v1/pods?watch=true&fieldSelector=spec.nodeName!=&resourceVersion={version}"
        with contextlib.closing(kube.connect()) as connection:
            connection.request("GET", path, headers=headers)
            for line in connection.getresponse():
                assert line.startswith((b'{"type":"ADDED"', b'{"type":"MODIFIED"')), line
                version = re.search(rb'"resourceVersion":"(\d+)"', line)[1].decode()
                times += [time.monotonic()] * line.startswith(b'{"type":"ADDED"')
                if len(times) == count:
                    return times


def watch_bindings(kube, pool, count):
    version = kube.must("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
    return pool.submit(follow_bindings, kube, version, count)


def make_pods(kube, prefix, count, scheduler):
    def make(number):
        kube.add_pod(f"{prefix}-{number}", schedulerName=SCHEDULERS[scheduler])

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(make, range(count)))


def wait_events(kube, count):
    def posted():
        page = kube.must("GET", "/api/v1/namespaces/default/events?limit=1")
        return len(page["items"]) + page["metadata"].get("remainingItemCount", 0)

    # Counting them costs the server, so it is done seldom.
    wait_until(lambda: posted() >= count or time.sleep(0.2), "every event is posted", 600)
    return time.monotonic()


def check(kube, count, cpus):
    pods = kube.must("GET", "/api/v1/pods")["items"]
    nodes = collections.Counter(pod["spec"]["nodeName"] for pod in pods)
    assert len(pods) == count and max(nodes.values()) <= cpus, nodes


def prepare(stack, kube, scheduler, nodes, cpus):
    """Returns what starts the scheduler, and gives its processes."""
    for number in range(1, nodes + 1):
        kube.add_node(f"n{number}", cpus, pods=str(cpus))
    if scheduler != "Crane":
        return lambda: kube.start_scheduler() or [kube.processes["kube-scheduler"].pid]
    line = f"NodeName=n[1-{nodes}] CPUs={cpus} RealMemory=999999"
    cluster = stack.enter_context(Cluster(nodes=line))
    cluster.up()
    bridge = Bridge(kube, cluster, f"Nodes=n[1-{nodes}] Side=hybrid")
    bridge.start()
    bridge.wait_settled()
    bridge.stop()
    return lambda: bridge.start() or [bridge.process.pid, cluster.pid()]


def measure(scheduler, pods, nodes):
    cpus = -(-2 * pods // nodes)
    with contextlib.ExitStack() as stack:
        place = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        pool = stack.enter_context(ThreadPoolExecutor(1))
        kube = stack.enter_context(contextlib.closing(Kubernetes(place)))
        start = prepare(stack, kube, scheduler, nodes, cpus)
        make_pods(kube, "backlog", pods, scheduler)
        bindings = watch_bindings(kube, pool, pods)
        began = time.monotonic()
        processes = start()
        times = bindings.result()
        figures = {"backlog, s": times[-1] - began}
        figures["  from its first binding, s"] = times[-1] - times[0]
        figures["  until its last event, s"] = wait_events(kube, pods) - began

        bindings = watch_bindings(kube, pool, pods)
        began = time.monotonic()
        make_pods(kube, "stream", pods, scheduler)
        figures["stream, s"] = bindings.result()[-1] - began
        figures["  until the last event, s"] = wait_events(kube, 2 * pods) - began
        figures["the scheduler's CPU time, s"] = sum(map(cpu_seconds, processes))
        figures["the API server's CPU time, s"] = cpu_seconds(kube.processes["kube-apiserver"].pid)
        check(kube, 2 * pods, cpus)
    return figures


def main():
    parser = argparse.ArgumentParser(prog="testsuite/bench/kubernetes PREFIX", description=__doc__)
    for name, usual in {"pods": 1000, "nodes": 50, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    args = parser.parse_args()
    if not PROGRAMS.exists():
        parser.error("first run: ./quickstart test --short kubernetes")
    runs = {scheduler: [] for scheduler in SCHEDULERS}
    for _ in range(args.rounds):
        for scheduler, figures in runs.items():
            figures.append(measure(scheduler, args.pods, args.nodes))
    print(f"{args.pods} pods on {args.nodes} simulated nodes: median (range) of {args.rounds}")
    print(f"{'':30}", *(f"{scheduler:>24}" for scheduler in runs))
    for name in runs["Crane"][0]:
        series = [[run[name] for run in figures] for figures in runs.values()]
        cells = [f"{statistics.median(row):.2f} ({min(row):.2f}-{max(row):.2f})" for row in series]
        print(f"{name:30}", *(f"{cell:>24}" for cell in cells))


if __name__ == "__main__":
    main()
