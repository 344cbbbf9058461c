"""The pages of doc/, and what they say of a command, a file or a key."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FOR_DEVELOPERS = "In the source"
KINDS = {"heading": r"#+ ", "code": r"    ", "table": r"\|", "list": r"(-|\d+\.) ", "text": ""}


@dataclass
class Block:
    kind: str
    lines: list[str]

    @property
    def title(self) -> str:
        return self.lines[0].lstrip("# ")

    @property
    def depth(self) -> int:
        return self.lines[0].index(" ")


def cells(row: str) -> list[str]:
    return [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]


def parse(markdown: str) -> list[Block]:
    fence = re.compile(r"(?ms)^```\w*\n(.*?)^```$")
    markdown = fence.sub(lambda code: textwrap.indent(code[1], "    "), markdown)
    blocks: list[Block] = []
    for paragraph in re.split(r"\n\n+", markdown.strip("\n")) if markdown else []:
        kind = next(kind for kind, start in KINDS.items() if re.match(start, paragraph))
        lines = paragraph.splitlines()
        if kind == "code":
            lines = [line.removeprefix("    ") for line in lines]
        if kind == "code" and blocks and blocks[-1].kind == "code":
            blocks[-1].lines += ["", *lines]
        else:
            blocks.append(Block(kind, lines))
    return blocks


def names(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/-]|\.\w)", text))


def section(blocks: list[Block], start: int) -> list[Block]:
    """A heading, and all that is under it."""
    later = (i for i in range(start + 1, len(blocks)) if blocks[i].kind == "heading")
    return blocks[start:next((i for i in later if blocks[i].depth <= blocks[start].depth), None)]


class Book:
    def __init__(self, folder: Path) -> None:
        self.pages = {
            path.name: parse(path.read_text("utf-8")) for path in sorted(folder.glob("*.md"))
        }
        for _, blocks in list(self.sections()):
            if blocks[0].title == FOR_DEVELOPERS:
                for block in blocks:
                    block.kind = "dropped"
        for blocks in self.pages.values():
            blocks[:] = [block for block in blocks if block.kind != "dropped"]
        self.code = {
            file: " ".join(re.findall(r"`[^`]+`", " ".join(" ".join(b.lines) for b in blocks)))
            for file, blocks in self.pages.items()
        }
        self.rows = [
            (file, block, row, cells(row)[0])
            for file, blocks in self.pages.items()
            for block in blocks
            if block.kind == "table"
            for row in block.lines[2:]
        ]

    def sections(self) -> Iterator[tuple[str, list[Block]]]:
        for file, blocks in self.pages.items():
            for i, block in enumerate(blocks):
                if block.kind == "heading":
                    yield file, section(blocks, i)

    def excerpt(self, place: str) -> list[Block]:
        """FILE is a whole page, and FILE#TITLE the first section whose title starts so."""
        file, _, title = place.partition("#")
        for found, blocks in self.sections():
            if found == file and blocks[0].title.startswith(title):
                return blocks if title else blocks[1:]
        raise SystemExit(f"doc/man/pages.ini names doc/{place}, which does not exist")

    def about(self, name: str) -> list[Block]:
        """The page or the sections that have the name in their title."""
        if f"{name}.md" in self.pages:
            return self.excerpt(f"{name}.md")
        titled = [blocks for _, blocks in self.sections() if names(blocks[0].title, name)]
        parts = [blocks for blocks in titled if blocks[0].depth > 1] or titled
        return [block for blocks in parts for block in blocks[len(parts) == 1:]]

    def remarks(self, command: str) -> list[Block]:
        """The paragraphs and rows of tables that start with a command."""
        start = re.compile(rf"`{re.escape(command)}[` ]")
        paragraphs = [
            block
            for blocks in self.pages.values()
            for block in blocks
            if block.kind == "text" and start.match(block.lines[0]) and block.lines[-1][-1] != ":"
        ]
        tables: dict[int, Block] = {}
        for _, table, row, term in self.rows:
            if start.search(term) and "Command" in cells(table.lines[0])[0]:
                tables.setdefault(id(table), Block("table", table.lines[:2])).lines.append(row)
        return [*tables.values(), *paragraphs]

    def meaning(self, key: str, files: list[str]) -> str:
        """The last cell of the key's row, in a table of the first of those pages with one."""
        rows = {
            file: row
            for file, table, row, term in self.rows
            if f"`{key}`" in term and cells(table.lines[0])[-1] in ("Meaning", "Effect")
        }
        return next((cells(rows[file])[-1] for file in files if file in rows), "")

    def mentioning(self, name: str) -> list[str]:
        return [file for file, code in self.code.items() if name in code and names(code, name)]
