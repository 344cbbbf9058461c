"""The sandbox's Slurm, and the Crane that takes over from it."""

import difflib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

PATIENCE = int(sys.argv[3])
WORK = Path("/srv/work")
SLURM_BIN = Path(shutil.which("scontrol") or "").parent
CRANE_BIN = Path(sys.argv[1], "bin")
failures: list[str] = []


def check(name: str, passed: object, detail: str = "") -> None:
    print(f"{'ok' if passed else 'FAIL'} {name}", flush=True)
    if not passed:
        failures.append(name)
        print(detail, flush=True)


def check_same(name: str, before: str, after: str) -> None:
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=0)
    check(name, before.strip() and before == after, "\n".join(lines))


def attempt(commands: Path, line: str, user: str = "root") -> subprocess.CompletedProcess[str]:
    variables = {**os.environ, "PATH": f"{commands}:{os.environ['PATH']}"}
    return subprocess.run(
        ["as", user, "bash", "-ec", line],
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=4 * PATIENCE,
    )


def run(commands: Path, line: str, user: str) -> str:
    done = attempt(commands, line, user)
    if done.returncode:
        raise RuntimeError(f"{line}\n{done.stdout}")
    return done.stdout


def slurm(line: str, user: str = "root") -> str:
    return run(SLURM_BIN, line, user)


def crane(line: str, user: str = "root") -> str:
    return run(CRANE_BIN, line, user)


def submit(options: str, user: str = "alice") -> str:
    return slurm(f"sbatch --parsable {options}", user).split()[-1]


def wait(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            seen = attempt(CRANE_BIN, "squeue -t all; tail parts *.out").stdout
            raise RuntimeError(f"gave up waiting for {what}\n{seen}")
        time.sleep(0.2)


def states(system: Callable[[str], str], job: str) -> set[str]:
    return set(system(f"squeue -h -t all -j {job} -o %T").split())


def wait_state(system: Callable[[str], str], job: str, state: str) -> None:
    wait(f"job {job} to be {state}", lambda: states(system, job) == {state})


def gated(gate: str) -> str:
    """Options for a job that runs until the file exists, and exits with the number in it."""
    return "--wrap " + shlex.quote(f"until [ -s {gate} ]; do sleep 0.2; done; exit $(cat {gate})")


def output(name: str) -> str:
    path = WORK / name
    return path.read_text() if path.exists() else ""


def migrate(options: str = "") -> str:
    return crane(f"crane migrate {options}")


def migrate_until_killed(condition: str) -> subprocess.CompletedProcess[str]:
    """Kills the move as soon as a command of Slurm's has run for which the condition holds."""
    traps = Path("/srv/traps")
    traps.mkdir(exist_ok=True)
    (traps / "calls").write_text("")
    for name in "sacct", "sacctmgr", "scontrol", "sinfo", "squeue":
        (traps / name).write_text(
            f'#!/bin/bash\n{SLURM_BIN}/{name} "$@"\nstatus=$?\necho >>{traps}/calls\n'
            f"calls=$(wc -l <{traps}/calls)\n! {condition} || kill -9 $PPID\nexit $status\n"
        )
        (traps / name).chmod(0o755)
    return attempt(CRANE_BIN, f"crane migrate --slurm-bin {traps}")


def is_running(pid: int) -> bool:
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def stop(*pid_files: str) -> None:
    pids = [int(Path(f"/run/{name}.pid").read_text()) for name in pid_files]
    for pid in pids:
        os.kill(pid, signal.SIGTERM)
    wait(f"{pid_files} to stop", lambda: not any(map(is_running, pids)))


def joined_nodes() -> set[str]:
    lines = crane("scontrol -o show node").splitlines()
    return {line.split()[0].split("=")[1] for line in lines if " Arch=" in line}
