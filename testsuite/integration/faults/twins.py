"""A cluster with two controllers, on machines made of namespaces.

`head1` and `head2` run the controllers, `n1` and `n2` the agents, and `books` accounting. `desk`
has no daemon. In the mode "etcd", `etcd1` to `etcd3` are its members. On each machine the directory
`own` is its own, and holds its logs and pid files.
"""

import base64
import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from harness import is_running, wait_until
from network import Network, end_process

USER = "carol"
PATIENCE_S = 180
DISK = "size=48m"
SLURM_CONF = """\
ClusterName=test
{hosts}
SlurmUser={user}
MessageTimeout=60
StateSaveLocation={state}
SlurmdSpoolDir={own}/spool
SlurmctldPidFile={own}/cranectld.pid
SlurmdPidFile={own}/craned.pid
SlurmctldLogFile={own}/cranectld.log
SlurmdLogFile={own}/craned.log
SlurmdParameters=config_overrides
AccountingStorageHost=books
AuthInfo=cred_expire=0
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=n1 NodeAddr={n1} CPUs=32
NodeName=n2 NodeAddr={n2} CPUs=32
PartitionName=batch Nodes=ALL Default=YES
"""
CUT = """\
table inet cut {{
    chain in {{ type filter hook input priority 0; iifname "eth0" {source} drop; }}
    chain out {{ type filter hook output priority 0; oifname "eth0" {target} drop; }}
}}
"""


def patiently(condition, what):
    return wait_until(condition, what, PATIENCE_S)


def name_of(task):
    with contextlib.suppress(OSError):
        return (task / "comm").read_text().strip()


class Twins(Network):
    """`conf` and `own_conf` are more lines for slurm.conf and crane.conf. With `small_disks`, the
    state is on file systems in memory that a test can fill."""

    def __init__(self, mode, conf="", own_conf="FailoverAfter=2", tls=False, small_disks=True):
        super().__init__("ipv4")
        self.head_count = 2
        self.mode, self.conf, self.own_conf, self.tls = mode, conf, own_conf, tls
        self.small_disks = small_disks
        self.own = self.dir / "own"
        self.state = self.dir / "state"
        self.etcd_options = []
        self.etcd_processes = {}
        self.is_mounted = False

    def build(self):
        self.own.mkdir()
        self.state.mkdir()
        if self.mode == "shared" and self.small_disks:
            self.out("mount", "-t", "tmpfs", "-o", DISK, "tmpfs", self.state)
            self.is_mounted = True
        self.env["SLURM_CONF"] = self.dir / "slurm.conf"
        self.heads = [self.add_machine(f"head{n + 1}") for n in range(self.head_count)]
        self.nodes = [self.add_machine("n1"), self.add_machine("n2")]
        self.books, self.desk = self.add_machine("books"), self.add_machine("desk")
        count = 3 if self.mode == "etcd" else 0
        self.members = [self.add_machine(f"etcd{n + 1}", munge=False) for n in range(count)]
        if self.tls:
            self.make_certificates()
        self.configure()

    def add_machine(self, name, munge=True):
        machine = self.add(name, munge)
        machine.home = self.dir / name
        (machine.home / "state").mkdir(parents=True)
        mounts = [f"mount --bind {machine.home} {self.own}"]
        if name.startswith("head") and self.mode == "etcd" and self.small_disks:
            mounts.append(f"mount -t tmpfs -o {DISK} tmpfs {self.state}")
        elif not name.startswith("head") or self.mode == "etcd":
            mounts.append(f"mount --bind {machine.home}/state {self.state}")
        machine.out("sh", "-ec", "\n".join(mounts))
        return machine

    def configure(self, hosts=None):
        hosts = hosts or "\n".join(f"SlurmctldHost={h.name}({h.address})" for h in self.heads)
        addresses = {node.name: node.address for node in self.nodes}
        places = {"own": self.own, "state": self.state}
        text = SLURM_CONF.format(hosts=hosts, user=USER, **places, **addresses)
        (self.dir / "slurm.conf").write_text(f"{text}{self.conf}\n")
        lines = ["SlurmPorts=NO", self.own_conf]
        if self.members:
            lines.append("Etcd=" + ",".join(map(self.url, self.members)))
        if self.tls:
            lines += ["EtcdCAFile=ca.pem", "EtcdCertificate=crane.pem", "EtcdPrivateKey=crane.key"]
        (self.dir / "crane.conf").write_text("\n".join([*lines, ""]))

    def start(self):
        self.build()
        self.start_etcd()
        self.start_daemons()
        return self

    def start_daemons(self):
        for head in self.heads:
            head.out("cranectld")
        for node in self.nodes:
            node.out("craned")
        self.books.out("cranedbd")
        self.wait_healthy()

    def make_certificates(self):
        """An authority, and what it signs for etcd's members and for Crane."""
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
        names = ",".join(f"IP:{ip}" for ip in ["127.0.0.1", *(m.address for m in self.members)])
        signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
        for name, options in [
            ("ca", ["-subj", "/O=ca"]),
            ("etcd", ["-subj", "/O=etcd", *signed, "-addext", f"subjectAltName={names}"]),
            ("crane", ["-subj", "/O=crane", *signed]),
        ]:
            self.out(*new, *options, "-keyout", f"{name}.key", "-out", f"{name}.pem", cwd=self.dir)
        self.out("chown", USER, self.dir / "crane.key")

    def url(self, member):
        return f"{'https' if self.tls else 'http'}://{member.address}:2379"

    def start_member(self, member):
        peers = ",".join(f"{m.name}=http://{m.address}:2380" for m in self.members)
        peer = f"http://{member.address}:2380"
        options = {
            "name": member.name,
            "data-dir": member.home / "etcd",
            "listen-client-urls": self.url(member),
            "advertise-client-urls": self.url(member),
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": peers,
        }
        if self.tls:
            options["client-cert-auth"] = "true"
            options["trusted-ca-file"] = self.dir / "ca.pem"
            options["cert-file"], options["key-file"] = self.dir / "etcd.pem", self.dir / "etcd.key"
        words = [f"--{name}={value}" for name, value in options.items()]
        with open(member.home / "etcd.out", "a") as log:
            process = member.popen("etcd", *words, *self.etcd_options, stdout=log, stderr=log)
        self.etcd_processes[member] = process

    def start_etcd(self):
        for member in self.members:
            self.start_member(member)
        self.wait_for_etcd()

    def wait_for_etcd(self):
        for member in self.members:
            patiently(lambda: self.ask_etcd("kv/range", member, key="AA=="), "etcd serves")

    def kill_member(self, member):
        self.etcd_processes[member].kill()
        self.etcd_processes.pop(member).wait()

    def ask_etcd(self, path, member=None, **request):
        """The answer, or None."""
        member = member or self.members[0]
        identity = "--cacert ca.pem --cert crane.pem --key crane.key".split() if self.tls else []
        command = ["curl", "-sfm10", *[self.dir / w if "." in w else w for w in identity]]
        done = member.run(*command, f"{self.url(member)}/v3/{path}", "-d", json.dumps(request))
        return json.loads(done.stdout) if done.returncode == 0 else None

    def etcd_keys(self, path, prefix, **request):
        """Asks about the keys under one of the cluster's prefixes, which ends in a slash."""
        first = f"/crane/test/{prefix}".encode()
        bounds = {"key": first, "range_end": first[:-1] + b"0"}
        request.update({name: base64.b64encode(key).decode() for name, key in bounds.items()})
        return patiently(lambda: self.ask_etcd(path, **request), "etcd answers")

    def pid(self, machine, daemon):
        if daemon == "etcd":
            return self.etcd_processes[machine].pid
        if daemon == "cranedbd":
            return int(machine.out("pgrep", "--ns", machine.holder.pid, "--nslist", "net", daemon))
        return int((machine.home / f"{daemon}.pid").read_text())

    def kill(self, machine, daemon="cranectld", signum=signal.SIGKILL):
        end_process(self.pid(machine, daemon), signum)

    def runs_controller(self, head):
        try:
            return is_running(self.pid(head, "cranectld"))
        except FileNotFoundError:
            return False

    def log(self, machine, daemon="cranectld"):
        return (machine.home / f"{daemon}.log").read_text()

    def wait_log(self, machine, text, daemon="cranectld", since=0):
        patiently(lambda: text in self.log(machine, daemon)[since:], f"{machine.name} logs {text}")

    def journal(self, head):
        """That machine's state directory, as the test sees it."""
        return head.path(f"{self.state}/crane")

    def other(self, head):
        return self.heads[1 - self.heads.index(head)]

    def leader(self):
        """The controller that answers a machine with no daemon."""

        def ask():
            words = self.desk.run("lsid", timeout=PATIENCE_S).stdout.split()
            return next((head for head in self.heads if head.name in words), None)

        return patiently(ask, "a controller leads")

    def wait_leader(self, head):
        patiently(lambda: self.leader() is head, f"{head.name} leads")

    def wait_standby(self, head):
        """Until it says that it follows the other, having caught up."""

        def stands_by():
            lines = self.log(head).splitlines()
            signs = ("standing by", "cannot take over", " leads", "is starting")
            latest = next(line for line in reversed(lines) if any(s in line for s in signs))
            return latest.endswith(f"standing by for {self.other(head).name}")

        patiently(stands_by, f"{head.name} stands by")

    def wait_healthy(self):
        def are_nodes_up():
            states = self.desk.run("sinfo", "-hNpbatch", "-o%t", timeout=PATIENCE_S).stdout.split()
            return len(states) == 2 and set(states) <= {"idle", "mix", "alloc", "comp"}

        patiently(are_nodes_up, "both nodes are up")
        ping = ["scontrol", "ping"]
        patiently(lambda: self.desk.run(*ping).stdout.count("UP") == len(self.heads), "all are up")

    def history(self, *fields, jobs=()):
        """A row of those fields for each of the jobs, or else each that has ever been eligible."""
        which = ["-j", ",".join(map(str, jobs))] if jobs else ["-S", "now-1days"]
        command = ["sacct", "-anXP", *which, "-o", ",".join(fields)]
        done = patiently(
            lambda: (done := self.desk.run(*command, timeout=PATIENCE_S)).returncode == 0 and done,
            "accounting answers",
        )
        return [tuple(line.split("|")) for line in done.stdout.splitlines()]

    def paused(self, machine, daemon="cranectld"):
        return self.paused_process(self.pid(machine, daemon))

    @contextlib.contextmanager
    def paused_process(self, pid):
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    @contextlib.contextmanager
    def cut_off(self, machine, *others):
        """Drops its packets to and from the others, or else all. The rules are in its namespace."""
        addresses = "{ " + ", ".join(other.address for other in others) + " }"
        source, target = (f"ip {end}addr {addresses}" if others else "" for end in "sd")
        machine.out("nft", "-f", "-", input=CUT.format(source=source, target=target))
        try:
            yield
        finally:
            machine.out("nft", "delete", "table", "inet", "cut")

    @contextlib.contextmanager
    def full_disk(self, head):
        """Yields a function that takes whatever has been freed since."""
        assert self.small_disks
        filler = head.path(f"{self.state}/filler")

        def fill():
            with open(filler, "ab", buffering=0) as file, contextlib.suppress(OSError):
                while file.write(bytes(1 << 20)):
                    pass

        fill()
        try:
            yield fill
        finally:
            filler.unlink()

    @contextlib.contextmanager
    def bad_disk(self, head, effect):
        """Has strace do that to the syncs of the controller's committing thread."""
        tasks = Path(f"/proc/{self.pid(head, 'cranectld')}/task").iterdir()
        (thread,) = [task.name for task in tasks if name_of(task) == "commit"]
        command = ["strace", "-o/dev/null", f"-einject=fdatasync:{effect}", "-p", thread]
        with self.popen(*command) as strace:
            try:
                assert "attached" in strace.stderr.readline()
                yield
            finally:
                strace.kill()

    def print_logs(self):
        for log in sorted(self.dir.glob("*/*.log")):
            lines = log.read_text(errors="replace").splitlines()[-40:]
            print(f"--- {log.relative_to(self.dir)}", *lines, sep="\n")

    def close(self):
        for member in list(self.etcd_processes):
            self.kill_member(member)
        if self.is_mounted:
            subprocess.run(["umount", "--lazy", self.state], check=True)
        super().close()
