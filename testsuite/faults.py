"""The parts of the suite `faults`, which testsuite/run carries out in order."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
VAULT = HERE.parent / "build-vault"


@dataclass
class Command:
    """One check, which passes if the command succeeds. It runs at the top of the tree."""

    name: str
    words: list[str | Path]


@dataclass
class Tests:
    """Tests in integration/faults, which run as root. The short form takes the `essential` ones."""

    name: str
    files: list[str]
    options: list[str] = field(default_factory=list)  # for pytest


def hardening(build: str) -> Iterator[Command | Tests]:
    yield Command("Fuzzing the parsers", [HERE / "fuzz" / "run", build])
    if shutil.which("micromamba") and not (VAULT / "bin" / "vault").exists():
        package = ["--override-channels", "-c", "conda-forge", "vault"]
        yield Command("Installing Vault", ["micromamba", "create", "-qyp", VAULT, *package])
    names = "rights guards abuse audit secrets journal_tool backup upgrade any_request"
    yield Tests("Rights, abuse and operations", [f"test_{name}.py" for name in names.split()])


def parts(build: str, prefix: Path, short: bool) -> Iterator[Command | Tests]:
    """`build` is the build directory, and `prefix` an installed copy that every user can read."""
    seeds = ["1", "300" if short else "5000"]
    yield Command("Building the simulation", ["make", "-s", "-C", build, "test/faults"])
    yield Command("Simulating faults", [f"{build}/test/faults", *seeds])
    yield from hardening(build)
    yield Tests("Faults of other schedulers", ["test_complaints.py"], ["--dist", "load"])
    files = ["test_storm.py", "test_failover.py", "test_lost_nodes.py"]
    yield Tests("Failover, with real daemons", files, ["--dist", "load"])
