"""How long a command in a cached image takes to start: see testsuite/bench/containers.

Each way ends when the command writes to a FIFO. They take turns, and each pod has gone before the
next is asked for. Crane's time begins before its command is forked; that of the bare calls begins
in a client that is already loaded.
"""

import os
import select
import statistics
import subprocess
import sys
import time

from harness import PATIENCE_S, PREFIX, Shell, wait_until
from pods import Depot, Site


def await_sign(fifo):
    assert select.select([fifo], [], [], PATIENCE_S)[0], "the command did not start"
    now = time.monotonic()
    os.read(fifo, 100)
    return now


def time_bare(site, fifo, command):
    words = (PREFIX / "test/bare-cri", site.depot.runtime.socket, site.image, site.work, command)
    with site.popen(*words, user=None, stdin=subprocess.PIPE) as client:
        end = await_sign(fifo)
        return end - int(client.communicate()[0]) / 1e6


def time_crane(site, fifo, *words):
    start = time.monotonic()
    with site.popen(*words, user=None) as client:
        end = await_sign(fifo)
        client.communicate()
    wait_until(lambda: not site.homes())
    return end - start


def measure(site, rounds):
    os.mkfifo(site.work / "sign")
    fifo = os.open(site.work / "sign", os.O_RDWR)
    command = f"echo >{site.work}/sign"
    job = (*site.inside, "-wn1", "-o", "/dev/null")
    ways = {
        "bare CRI calls": lambda: time_bare(site, fifo, command),
        "sbatch": lambda: time_crane(site, fifo, "sbatch", *job, "--wrap", command),
        "srun": lambda: time_crane(site, fifo, "srun", *job, "sh", "-c", command),
    }
    ways["sbatch"]()  # pulls the image
    times = {name: [] for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            time.sleep(0.2)  # for the last pod's processes to finish exiting
            times[name].append(way() * 1000)
    return times


def main():
    with Shell() as place:
        depot = Depot(place.dir)
        with Site(depot) as site:
            site.up()
            times = measure(site, int(sys.argv[1]) if sys.argv[1:] else 40)
        depot.close()
    bare = statistics.median(times["bare CRI calls"])
    print(f"{'ms until it runs':16} {'median':>7} {'least':>7} {'most':>7} {'ratio':>6}")
    for name, each in times.items():
        median = statistics.median(each)
        print(f"{name:16} {median:7.1f} {min(each):7.1f} {max(each):7.1f} {median / bare:6.2f}")


if __name__ == "__main__":
    main()
