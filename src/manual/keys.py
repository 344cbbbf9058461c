"""The keys of the configuration files, as list-keys prints them."""

import subprocess
from collections import defaultdict
from typing import NamedTuple


def quoted(words: str, prefix: str = "") -> str:
    return ", ".join(f"`{prefix}{word}`" for word in words.split(","))


class Key(NamedTuple):
    name: str
    support: str
    kind: str
    default: str
    unit: str
    alias_of: str
    prefix: str
    honoured: str
    needless: str
    known: str

    @property
    def has_effect(self) -> bool:
        return self.support == "honoured" or bool(self.honoured)

    @property
    def value_name(self) -> str:
        return "SECONDS" if self.unit == "sec" else self.kind

    def facts(self) -> list[str]:
        """What the table says of it, as sentences in Markdown."""
        if self.alias_of:
            return [f"Another name for `{self.alias_of}`."]
        facts = [f"The default is `{self.default}`."] if self.default else []
        if self.honoured:
            facts.append(f"Honoured: {quoted(self.honoured, self.prefix)}.")
        elif self.known:
            facts.append(f"It takes {quoted(self.known)}.")
        if self.needless:
            facts.append(f"Not needed: {quoted(self.needless, self.prefix)}.")
        return facts


def ask(command: list[str]) -> dict[str, list[Key]]:
    tables = defaultdict(list)
    for line in subprocess.check_output(command, encoding="utf-8").splitlines():
        table, *fields = line.split("\t")
        tables[table].append(Key(*fields))
    return dict(tables)
