"""Throw-away clusters, and commands run against them as a user would."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import ports

SOURCE = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ.get("CRANE_PREFIX", SOURCE / "build")).resolve()
ME = pwd.getpwuid(os.geteuid()).pw_name
PATIENCE_S = 60
CONTROLLER = "controller"

NODES = "NodeName=n[1-2] CPUs=4 RealMemory=4000"
PARTITIONS = "PartitionName=batch Nodes=ALL Default=YES"
SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
SlurmdPort={node_port}
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/spool/%n
SlurmctldPidFile={dir}/controller.pid
SlurmdPidFile={dir}/%n.pid
SlurmctldLogFile={dir}/controller.log
SlurmdLogFile={dir}/%n.log
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
ReturnToService=2
KillWait=2
AuthInfo=cred_expire=0
"""


def wait_until(condition, what=None, timeout=PATIENCE_S):
    """Polls until condition() is true, and returns its value."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never became true: {what or condition}"
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return value


def is_running(pid):
    """Whether the process exists, and is more than a zombie whose threads have all ended."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return "\nState:\tZ" not in status or "\nThreads:\t1\n" not in status


def free_port():
    """A port for slurm.conf. The one that Crane derives from it is free too."""
    return ports.reserve()


class Shell:
    """A scratch directory and a clean environment. Closing it ends all that was started there."""

    def __init__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="crane-", dir="/tmp"))  # sockets need short paths
        self.dir.chmod(0o755)
        self.work = self.dir / "work"
        self.work.mkdir()
        self.work.chmod(0o1777)
        self.env = {
            "PATH": f"{PREFIX}/bin:{PREFIX}/sbin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(self.work),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TZ": "UTC",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def popen(self, *command, user=None, env=None, cwd=None, **options):
        """Starts a command with pipes for its output. `env` adds variables; None removes one."""
        variables = {**self.env, "USER": user or ME, "LOGNAME": user or ME, **(env or {})}
        if user:
            account = pwd.getpwnam(user)
            groups = os.getgrouplist(user, account.pw_gid)
            options.update(user=account.pw_uid, group=account.pw_gid, extra_groups=groups)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [str(word) for word in command],
            env={name: str(value) for name, value in variables.items() if value is not None},
            cwd=cwd or self.work,
            **{**pipes, "text": True, **options},
        )

    def run(self, *command, input=None, timeout=PATIENCE_S, **options):
        """Runs a command to its end, and returns its returncode, stdout and stderr."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.popen(*command, **options) as process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def out(self, *command, **options):
        """Runs a command that must succeed, and returns its output less the last newline."""
        done = self.run(*command, **options)
        assert done.returncode == 0, f"{done.args} exited {done.returncode}: {done.stderr}"
        return done.stdout.removesuffix("\n")

    def write(self, name, text, mode=0o644):
        """Writes a file in the working directory, and returns its path."""
        path = self.work / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        path.chmod(mode)
        return path

    def read(self, name):
        return (self.work / name).read_text()

    def wait_file(self, name):
        """Waits until the file ends with a whole line, and returns its text."""
        path = self.work / name
        wait_until(lambda: path.exists() and path.read_bytes().endswith(b"\n"), f"a line in {name}")
        return path.read_text()

    def submit(self, *arguments, **options):
        """Runs sbatch, and returns the job's id as text."""
        return self.out("sbatch", "--parsable", *arguments, **options).split(";")[0]

    def field(self, job, format):
        """What `squeue -o FORMAT` shows of the job, in any state."""
        return self.out("squeue", "-h", "-t", "all", "-j", job, "-o", format)

    def wait_state(self, job, state):
        """Waits for a state such as RUNNING. For an array, every task must be in it."""
        try:
            wait_until(lambda: set(self.field(job, "%T").split()) == {state}, f"{job} is {state}")
        except AssertionError as failure:
            raise AssertionError(f"{failure}; it is {self.field(job, '%T (%r)')}") from None

    def wait_empty(self):
        """Waits until no job is pending, running or completing."""
        wait_until(lambda: not self.out("squeue", "-h", "-a"), "the queue is empty")

    def print_logs(self):
        for log in sorted(self.dir.glob("*.log")):
            print(f"--- {log.name}", *log.read_text(errors="replace").splitlines()[-30:], sep="\n")

    def processes(self):
        """What was started from here: the processes whose environment or cwd names this place."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                marks = (process / "environ").read_bytes() + os.readlink(bytes(process / "cwd"))
                if bytes(self.dir) in marks and int(process.name) != os.getpid():
                    found.append(int(process.name))
        return found

    def programs(self):
        """The name of the program of each of those, by its id."""
        found = {}
        for pid in self.processes():
            with contextlib.suppress(OSError):
                found[pid] = os.path.basename(os.readlink(f"/proc/{pid}/exe"))
        return found

    def _kill_all(self):
        left = self.processes()
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not left

    def close(self):
        wait_until(self._kill_all, "every process has ended")
        for script_dir in self.dir.glob("**/scripts/job*"):  # read-only while its job runs
            script_dir.chmod(0o700)
        shutil.rmtree(self.dir)


class Cluster(Shell):
    """A controller and an agent for each node, all on this machine and run by this user.

    `conf` is more lines for slurm.conf, which replace the default lines with the same keys.
    `files` maps the names of files beside it, such as gres.conf, to their text.
    """

    def __init__(self, conf="", nodes=NODES, partitions=PARTITIONS, files=None):
        super().__init__()
        self.state = self.dir / "state"
        self.conf = self.dir / "slurm.conf"
        self.env["SLURM_CONF"] = str(self.conf)
        first = ports.reserve()
        self._ports = {"port": first, "node_port": first + 1}
        self.step_port = first + 1 + ports.OFFSET  # nodes with no Port of their own share it
        self.configure(conf, nodes, partitions, files)

    def configure(self, conf="", nodes=NODES, partitions=PARTITIONS, files=None):
        """Writes the configuration anew. Running daemons are not told."""
        host = socket.gethostname().split(".")[0]
        defaults = SLURM_CONF.format(host=host, user=ME, dir=self.dir, **self._ports)
        given = {line.split("=")[0].strip().lower() for line in conf.splitlines()}
        lines = [line for line in defaults.splitlines() if line.split("=")[0].lower() not in given]
        lines += [f"NodeName=DEFAULT NodeHostname={host} NodeAddr=127.0.0.1", nodes, partitions]
        self.conf.write_text("\n".join([*lines, conf, ""]))
        files = dict(files or {})
        own = f"RunDir={self.dir}/run\nSlurmPorts=NO\nRestSocket=none\n"
        files["crane.conf"] = own + files.get("crane.conf", "")
        for name, text in files.items():
            (self.dir / name).write_text(text)
            if "StoragePass" in text:
                (self.dir / name).chmod(0o600)

    def crane(self, verb):
        """Runs `crane up`, `crane down` or `crane status` on this cluster."""
        return self.run("crane", verb, "--conf", self.conf, "--dir", self.state)

    def up(self):
        """Starts whichever daemons are not running, and returns when all are ready."""
        done = self.crane("up")
        assert done.returncode == 0, done.stderr

    def pid(self, daemon=CONTROLLER):
        """The process of the controller, or of the named node's agent."""
        return int((self.dir / f"{daemon}.pid").read_text())

    def log(self, daemon=CONTROLLER):
        return (self.dir / f"{daemon}.log").read_text()

    def kill(self, daemon=CONTROLLER, signum=signal.SIGKILL):
        """Ends a daemon with a signal, and waits until it has gone."""
        pid = self.pid(daemon)
        os.kill(pid, signum)
        wait_until(lambda: not is_running(pid), f"{daemon} has ended")

    def restart(self, daemon=CONTROLLER, signum=signal.SIGKILL):
        self.kill(daemon, signum)
        self.up()

    def close(self):
        try:
            self.crane("down")  # an orderly end lets LeakSanitizer check the daemons
        finally:
            super().close()
