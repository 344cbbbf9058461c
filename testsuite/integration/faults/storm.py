"""A stream of submissions, the faults that it is put through, and the reckoning afterwards."""

import itertools
import signal
import threading
import time
from collections import Counter

from twins import PATIENCE_S, patiently

# A second run finds the lock taken if the first is still there.
SCRIPT = """\
#!/bin/bash
exec 9>>"runs/$SLURM_JOB_NAME"
flock -n 9 || echo beside-another >&9
echo "$SLURM_JOB_ID" >&9
sleep 0.$((RANDOM % 10))
"""
PAUSE_S = 0.25


class Stream:
    """Submits from each machine in a loop, and keeps the clients' own log of the answers."""

    def __init__(self, twins):
        self.twins = twins
        self.acknowledged = {}  # name to id
        self.refused = {}  # name to message
        self.counts = Counter()  # of acknowledgements, by machine
        self.failures = []
        self.stopping = threading.Event()
        self.machines = [twins.desk, twins.nodes[0], *twins.heads]
        self.threads = [threading.Thread(target=self.loop, args=[m]) for m in self.machines]
        (twins.work / "runs").mkdir()
        twins.write("job.sh", SCRIPT)

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def loop(self, machine):
        for number in itertools.count():
            if self.stopping.wait(PAUSE_S):
                return
            name = f"{machine.name}-{number}"
            command = ["sbatch", "--parsable", "-J", name, "-o", "/dev/null", "job.sh"]
            try:
                done = machine.run(*command, timeout=2 * PATIENCE_S)
            except Exception as failure:
                self.failures.append(failure)
                return
            if done.returncode == 0:
                self.acknowledged[name] = done.stdout.strip()
                self.counts[machine] += 1
            else:
                self.refused[name] = done.stderr.strip()

    def wait_flowing(self, *machines):
        for machine, before in [(m, self.counts[m]) for m in machines or self.machines]:
            patiently(lambda: self.counts[machine] > before, f"{machine.name} is served")

    def reckon(self):
        """Accounting has just the acknowledged jobs, and each ran exactly once."""
        twins = self.twins
        assert not self.failures
        patiently(lambda: not twins.desk.out("squeue", "-h"), "every job has ended")
        expected = [(name, job, "COMPLETED") for name, job in self.acknowledged.items()]
        assert sorted(twins.history("JobName", "JobIDRaw", "State")) == sorted(expected)
        runs = {path.name: path.read_text().strip() for path in (twins.work / "runs").iterdir()}
        assert runs == self.acknowledged
        assert not [text for text in self.refused.values() if "unknown" in text]
        assert not [head for head in twins.heads if "files of the journal" in twins.log(head)]


class Faults:
    """Each method breaks one thing, lets that have its effect, and mends it."""

    def __init__(self, twins, stream, random):
        self.twins, self.stream, self.random = twins, stream, random

    def kinds(self):
        names = [name for name in vars(Faults) if name.startswith(("kill", "pause", "cut", "lose"))]
        names += ["fill_leaders_disk", "hand_over", "stop_leader"]
        return [name for name in names if self.twins.members or "etcd" not in name]

    def strike(self, kind):
        self.leader = self.twins.leader()
        self.standby = self.twins.other(self.leader)
        getattr(self, kind)()
        self.stream.wait_flowing()
        self.twins.wait_healthy()

    def linger(self):
        """How long a fault lasts is part of the fault: nothing waits for this."""
        time.sleep(self.random.uniform(0, 1))

    def await_successor(self, *machines):
        """Unless the leader had already changed, the standby now leads."""
        self.twins.wait_leader(self.standby)
        self.stream.wait_flowing(*machines)

    def any_node(self):
        return self.random.choice(self.twins.nodes)

    def kill_leader(self):
        self.twins.kill(self.leader)
        self.await_successor()
        self.leader.out("cranectld")

    def kill_leader_and_restart_it(self):
        self.twins.kill(self.leader)
        self.leader.out("cranectld")

    def stop_leader(self):
        self.twins.kill(self.leader, signum=signal.SIGTERM)
        self.await_successor()
        self.leader.out("cranectld")

    def kill_standby(self):
        self.twins.kill(self.standby)
        self.linger()
        self.standby.out("cranectld")

    def kill_agent(self):
        node = self.any_node()
        self.twins.kill(node, "craned")
        self.linger()
        node.out("craned")

    def kill_accounting(self):
        self.twins.kill(self.twins.books, "cranedbd")
        self.linger()
        self.twins.books.out("cranedbd")

    def kill_etcd_member(self):
        member = self.random.choice(self.twins.members)
        self.twins.kill_member(member)
        self.stream.wait_flowing()
        self.twins.start_member(member)
        self.twins.wait_for_etcd()

    def pause_leader(self):
        with self.twins.paused(self.leader):
            self.await_successor()

    def pause_leader_for_about_a_lease(self):
        with self.twins.paused(self.leader):
            time.sleep(self.random.uniform(1.5, 2.7))

    def pause_standby(self):
        with self.twins.paused(self.standby):
            self.linger()

    def pause_agent(self):
        with self.twins.paused(self.any_node(), "craned"):
            self.linger()

    def pause_etcd_member(self):
        with self.twins.paused(self.random.choice(self.twins.members), "etcd"):
            self.stream.wait_flowing()
        self.twins.wait_for_etcd()

    def cut_off_leader(self):
        """It still has a shared directory, and then yields only later: test_failover shows that."""
        with self.twins.cut_off(self.leader):
            if self.twins.members:
                self.await_successor(self.twins.desk, self.twins.nodes[0])
            else:
                self.linger()

    def cut_off_leader_from_etcd(self):
        with self.twins.cut_off(self.leader, *self.twins.members):
            self.await_successor()

    def cut_off_standby(self):
        with self.twins.cut_off(self.standby):
            self.linger()

    def cut_off_node(self):
        with self.twins.cut_off(self.any_node()):
            self.linger()

    def cut_off_etcd_member(self):
        with self.twins.cut_off(self.random.choice(self.twins.members)):
            self.stream.wait_flowing()
        self.twins.wait_for_etcd()

    def lose_munged(self):
        machine = self.random.choice([self.standby, self.twins.desk, *self.twins.nodes])
        machine.stop_munge()
        self.linger()
        machine.start_munge(self.twins.munge_key)

    def lose_leaders_munged(self):
        self.leader.stop_munge()
        self.await_successor(self.twins.desk, self.twins.nodes[0])
        self.leader.start_munge(self.twins.munge_key)

    def fill_leaders_disk(self):
        """With disks of their own, the standby takes over. Otherwise submissions are refused."""
        refusals = len(self.stream.refused)
        with self.twins.full_disk(self.leader) as fill:

            def has_effect():
                fill()
                if self.twins.members:
                    return self.twins.leader() is self.standby
                return len(self.stream.refused) > refusals

            patiently(has_effect, "the full disk is noticed")

    def hand_over(self):
        if self.standby is self.twins.heads[1]:
            self.twins.desk.out("scontrol", "takeover", timeout=PATIENCE_S)
        else:
            self.twins.kill(self.standby, signum=signal.SIGTERM)
            self.standby.out("cranectld")
