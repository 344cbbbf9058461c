"""Reads a program's --help, which it prints from its table of options."""

import os
import re
import subprocess
from dataclasses import dataclass, field

VARIABLES = "Input variables:"
REFUSED = "Refused options:"
PATIENCE_S = 300


@dataclass
class Usage:
    synopsis: str
    summary: str = ""
    options: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # paragraphs, as they were laid out
    variables: list[tuple[str, str]] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def split_option(row: str) -> tuple[str, str]:
    """A spelling that overflows its column has a single blank after it."""
    first, *more = row.strip().splitlines()
    spelling, gap, text = first.partition("  ")
    if not gap and (
        tight := re.match(r'((?:-\w, )?--\S+(?: [A-Z]+\b)?|-\S+ (?:".*?"|\S+))(.*)', first)
    ):
        spelling, text = tight.groups()
    return spelling, " ".join(" ".join([text, *more]).split())


def parse(text: str) -> Usage:
    text, _, variables = text.partition(VARIABLES)
    text, _, refused = text.partition(REFUSED)
    first, _, text = text.partition("\n")
    synopsis, _, remark = first.removeprefix("Usage: ").strip().partition("  ")
    usage = Usage(synopsis, refused=refused.split())
    usage.variables = re.findall(r"(\S+) +(\S+)", variables)
    if re.match(r"\S", text):
        summary, _, text = text.partition("\n\n")
        usage.summary = " ".join(summary.split())
    row = re.compile(r"(?m)^(?:  -| {6}--)\S.*\n(?: {20,}\S.*\n)*")
    usage.options = [split_option(found) for found in row.findall(text)]
    usage.notes = [note for note in re.split(r"\n\n+", row.sub("", text).strip("\n")) if note]
    usage.notes += [remark.strip(" ()").capitalize() + "."] if remark else []
    return usage


def ask(command: list[str]) -> Usage:
    answer = subprocess.run(
        [*command, "--help"],
        env={**os.environ, "CRANE_HELP": "full"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=PATIENCE_S,
    ).stdout
    if not answer.startswith("Usage: "):
        raise SystemExit(f"{' '.join(command)} --help printed no usage: {answer}")
    return parse(answer)
