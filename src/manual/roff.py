"""Writes the man(7) macros for the part of Markdown that doc/ uses."""

import re
from collections.abc import Callable, Iterable

from book import Block, cells

SPAN = re.compile(r"`([^`]+)`|\*\*(.+?)\*\*|\[((?:[^][`]|`[^`]*`)+)\]\(([^)\s]+)\)")
NAMED_CHARACTERS = {"\\": r"\e", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
LONG_WORD = 40


def escape(text: str) -> str:
    text = "".join(
        NAMED_CHARACTERS.get(c, c) if c.isascii() else rf"\[u{ord(c):04X}]" for c in text
    )
    return re.sub(r"^\.", r"\\&.", text)


def literal(text: str) -> str:
    """Text that is typed: its hyphens are ASCII's."""
    return escape(text).replace("-", r"\-")


def bold(text: str) -> str:
    typed = literal(text)
    return (
        r"\fB" + (re.sub(r"([,|/])", r"\1\\:", typed) if len(text) > LONG_WORD else typed) + r"\fR"
    )


def reference(page: str) -> str:
    name, _, section = page.rpartition(".")
    return f"{bold(name)}({section})"


def entry(term: str, text: str) -> list[str]:
    return [".TP", term, text or r"\&"]


def display(lines: Iterable[str]) -> list[str]:
    return [".PP", ".RS 4", ".nf", *map(literal, lines), ".fi", ".RE"]


class Writer:
    def __init__(self, page_of: Callable[[str], str | None]) -> None:
        self.page_of = page_of  # the manual's page for a file of doc/

    def link(self, text: str, target: str) -> str:
        file = target.partition("#")[0]
        if not (page := self.page_of(file)):
            return self.text(text)
        return reference(page) if text == file else f"{self.text(text)} [{reference(page)}]"

    def text(self, markdown: str) -> str:
        parts, end = [], 0
        for span in SPAN.finditer(markdown):
            parts.append(escape(markdown[end:span.start()]))
            if span[3]:
                parts.append(self.link(span[3], span[4]))
            else:
                parts.append(bold(span[1] or span[2].replace("`", "")))
            end = span.end()
        return "".join(parts) + escape(markdown[end:])

    def table(self, lines: list[str]) -> list[str]:
        """A terminal is too narrow for columns of prose, so each row is a term and its meaning."""
        labels, _, *rows = map(cells, lines)
        out = [".PP", r"\fI" + self.text(" / ".join(filter(None, labels))) + r"\fR"]
        for term, *rest in rows:
            if len(rest) > 1:
                rest = [f"{label}: {cell}" for label, cell in zip(labels[1:], rest) if cell]
            out += entry(self.text(term) or r"\&", "\n.br\n".join(map(self.text, rest)))
        return out

    def items(self, lines: list[str]) -> list[str]:
        out = []
        for mark, item in re.findall(
            r"(?ms)^(-|\d+\.) (.*?)(?=^(?:-|\d+\.) |\Z)", "\n".join(lines)
        ):
            out += [r".IP \(bu 3" if mark == "-" else f".IP {mark} 3"]
            out += [self.text(" ".join(item.split()))]
        return out

    def block(self, block: Block) -> list[str]:
        match block.kind:
            case "heading":
                return [".SS", self.text(block.title)]
            case "code":
                return display(block.lines)
            case "table":
                return self.table(block.lines)
            case "list":
                return self.items(block.lines)
        return [".PP", self.text(" ".join(line.strip() for line in block.lines))]

    def blocks(self, blocks: Iterable[Block]) -> list[str]:
        return [line for block in blocks for line in self.block(block)]
