"""The parts of the suite `faults`, which testsuite/run carries out in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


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


def parts(build: str, prefix: Path, short: bool) -> Iterator[Command | Tests]:
    """`build` is the build directory, and `prefix` an installed copy that every user can read."""
    yield from ()
