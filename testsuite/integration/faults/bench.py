"""Times takeovers with a long queue, and submissions in each mode, for testsuite/bench/failover.

The daemons are real and have the default settings. All machines, and etcd's three members, are
namespaces that share this machine's processors and the disk under /tmp.
"""

import argparse
import os
import signal
import socket
import statistics
import sys
import time

import accounts
from stand_in import REPLY, REQUEST, pack_frame, receive_frame
from twins import Twins, patiently

MODES = ["single", "shared", "etcd"]
CONF = "MaxJobCount=10000000\nPartitionName=full Nodes=n1\nPartitionName=free Nodes=n2"
IN_FLIGHT = 256
SERIAL = 500
TARGET_S = 5
SUBMITTED = b"\x22"  # how a Reply starts if its first field is `submitted`


class Submitter:
    """Repeats the request of a real sbatch on the controller's socket, with a new id each time."""

    def __init__(self, twins, *options):
        with socket.socket(socket.AF_UNIX) as trap:
            trap.bind(str(twins.work / "controller.sock"))
            trap.listen()
            with twins.popen("sbatch", *options, env={"CRANE_CLUSTER": twins.work}) as sbatch:
                with trap.accept()[0] as connection:
                    body = receive_frame(connection)[2]
                    sbatch.kill()
        id_at = next(at for at in range(1, 6) if body[at] < 0x80) + 2  # past its length and tag
        assert body[id_at - 1] == 0x09
        self.before, self.after = body[:id_at], body[id_at + 8:]
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(twins.heads[0].path("/run/crane/test/controller.sock")))

    def send(self):
        self.socket.sendall(pack_frame(REQUEST, self.before + os.urandom(8) + self.after))

    def receive(self):
        kind, _, body = receive_frame(self.socket)
        assert kind == REPLY and body.startswith(SUBMITTED), body

    def time_one(self):
        start = time.perf_counter()
        self.send()
        self.receive()
        return (time.perf_counter() - start) * 1000

    def time_many(self, count):
        start = time.perf_counter()
        for sent in range(count + IN_FLIGHT):
            if sent >= IN_FLIGHT:
                self.receive()
            if sent < count:
                self.send()
        return count / (time.perf_counter() - start)


def start(twins, mode):
    twins.build()
    twins.start_etcd()
    if mode == "single":
        twins.configure(hosts=f"SlurmctldHost=head1({twins.heads[0].address})")
        del twins.heads[1]
    twins.start_daemons()
    twins.desk.wait_state(twins.desk.submit("-pfull", "-c32", "--wrap", "sleep 9999"), "RUNNING")


def time_submissions(twins, mode, jobs):
    submitter = Submitter(twins, "-pfull", "--wrap", "true")
    times = sorted(submitter.time_one() for _ in range(SERIAL))
    rate = submitter.time_many(jobs - SERIAL)
    submitter.socket.close()
    print(
        f"{mode}: a submission takes {statistics.median(times):.2f} ms "
        f"(99%: {times[SERIAL * 99 // 100]:.2f}); {rate:.0f} a second with {IN_FLIGHT} in flight"
    )


def time_takeover(twins, signum, jobs):
    """From the signal until a machine with no daemon has a job acknowledged, and then run."""
    leader = twins.leader()
    pid = twins.pid(leader, "cranectld")
    began = time.perf_counter()
    os.kill(pid, signum)
    job = twins.desk.submit("-pfree", "--wrap", "echo ran")
    acknowledged = time.perf_counter() - began
    twins.wait_file(f"slurm-{job}.out")
    ran = time.perf_counter() - began
    queued = twins.desk.out("squeue", "-h", "-tPD", "-o%i").count("\n") + 1
    assert queued == jobs and twins.leader() is not leader
    print(
        f"{twins.mode}: after {signum.name} with {queued} jobs queued, a job is acknowledged in "
        f"{acknowledged:.2f} s and has run in {ran:.2f} s"
    )
    return ran


def measure(mode, jobs):
    """The times that takeovers took. A stopped leader is silent, as a machine without power is."""
    with Twins("etcd" if mode == "etcd" else "shared", CONF, "", small_disks=False) as twins:
        start(twins, mode)
        time_submissions(twins, mode, jobs)
        if mode == "single":
            return []
        head1 = twins.heads[0]
        patiently(lambda: twins.history("JobID", jobs=[jobs]), "accounting has caught up")
        after_stop = time_takeover(twins, signal.SIGSTOP, jobs)
        os.kill(twins.pid(head1, "cranectld"), signal.SIGCONT)
        twins.wait_standby(head1)
        return [after_stop, time_takeover(twins, signal.SIGKILL, jobs)]


def main():
    parser = argparse.ArgumentParser(prog="failover PREFIX", description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("modes", nargs="*", metavar="MODE", help=f"of {', '.join(MODES)}")
    args = parser.parse_args()
    if not set(args.modes) <= set(MODES) or args.jobs < SERIAL + IN_FLIGHT:
        parser.error(f"the modes are {', '.join(MODES)}, and {SERIAL + IN_FLIGHT} jobs the least")
    os.umask(0o022)
    accounts.add_privately()
    if not accounts.are_added():
        parser.error("it needs root, with the right to make namespaces")
    times = [seconds for mode in args.modes or MODES for seconds in measure(mode, args.jobs)]
    if times:
        print(f"the slowest takeover took {max(times):.2f} s; the target is {TARGET_S} s")
    return int(max(times, default=0) > TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
