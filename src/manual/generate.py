"""Writes the manual pages, from the programs' tables and from the pages of doc/.

A program, a table of keys or a page of doc/ gets its manual page by existing. doc/man/pages.ini
adds what cannot be found: see its head.
"""

import argparse
import configparser
import os
import re
import shlex
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import keys
import usage
from book import Book, parse
from roff import Writer, bold, display, entry, escape, literal, reference

Page = dict[str, list[str]]  # by section, in order
FILE_NAME = re.compile(r"\b[a-z_]+\.(?:conf|lua)\b")


def read_ini(path: Path) -> configparser.ConfigParser:
    ini = configparser.ConfigParser(interpolation=None, delimiters=["="], comment_prefixes=[";"])
    ini.read_string(path.read_text("utf-8"))
    return ini


def sentence(text: str) -> str:
    text = " ".join(text.split())
    return text[:1].upper() + text[1:].removesuffix(".") + "." if text else ""


def spelling(option: str) -> str:
    """The option's names in bold, and its value in italics."""
    names, value = re.fullmatch(r"((?:-\w, )?-[\w-]+)(.*)", option).groups()  # type: ignore
    return bold(names) + (rf"\fI{literal(value)}\fR" if value else "")


class Manual:
    def __init__(self, doc: Path, emulator: list[str], programs: list[Path]) -> None:
        self.book = Book(doc)
        self.index = read_ini(doc / "man" / "pages.ini")
        self.meanings = read_ini(doc / "man" / "keys.ini")
        self.emulator = emulator
        self.programs = {f"{p.name}.{8 if p.parent.name == 'sbin' else 1}": p for p in programs}
        self.writer = Writer(self.page_of)

    def page_of(self, file: str) -> str | None:
        if file not in self.book.pages:
            return None
        stem = file.removesuffix(".md")
        return f"{stem}.1" if f"{stem}.1" in self.programs else f"crane-{stem}.7"

    def given(self, page: str, key: str) -> str:
        return self.index.get(page, key, fallback="")

    def places(self, page: str) -> list[str]:
        return [place.strip() for place in self.given(page, "text").split(",") if place]

    def prose(self, page: str, name: str) -> list[str]:
        own = parse(self.given(page, "about").strip().replace("\n|", "\n   "))
        named = [block for place in self.places(page) for block in self.book.excerpt(place)]
        return self.writer.blocks(own + (named or self.book.about(name) or self.book.remarks(name)))

    def see_also(self, page: str, name: str) -> list[str]:
        pages = self.given(page, "see").split()
        pages = pages or [self.page_of(file) or "" for file in self.book.mentioning(name)]
        return [", ".join(reference(p) for p in dict.fromkeys([*pages, "crane.1"]) if p != page)]

    def program(self, page: str, name: str, told: usage.Usage) -> Page:
        summary = self.given(page, "summary") or told.summary[:1].lower() + told.summary[1:]
        summary = summary or "a command of Crane"
        notes = []
        for note in told.notes:
            laid_out = re.search(r"(?m)^ ", note)
            notes += display(note.splitlines()) if laid_out else [".PP", literal(note)]
        options = [
            entry(spelling(option), literal(sentence(text))) for option, text in told.options
        ]
        if told.refused:
            refused = ", ".join(bold(f"-{option}") for option in told.refused)
            options.append([".PP", f"These options are refused by name: {refused}."])
        variables = [
            entry(bold(variable), f"As {bold(option)}.") for variable, option in told.variables
        ]
        return {
            "NAME": [summary.split(". ")[0].removesuffix(".")],
            "SYNOPSIS": [bold(name) + literal(told.synopsis.removeprefix(name))],
            "DESCRIPTION": [escape(sentence(summary)), *notes],
            "OPTIONS": sum(options, []),
            "ENVIRONMENT": sum(variables, []),
            "NOTES": self.prose(page, name),
            "SEE ALSO": self.see_also(page, name),
        }

    def alias(self, name: str, other: str) -> Page:
        told = usage.ask([*self.emulator, str(self.programs[f"{other}.1"])])
        told.synopsis = told.synopsis.replace(other, name, 1)
        page = self.program(f"{name}.1", name, told)
        page["NAME"] = [f"another name for {other}"]
        page["SEE ALSO"][0] = f"{reference(f'{other}.1')}, {page['SEE ALSO'][0]}"
        return page

    def program_pages(self) -> Iterator[tuple[str, Page]]:
        for page, path in self.programs.items():
            told = usage.ask([*self.emulator, str(path)])
            content = self.program(page, path.name, told)
            verbs = (
                re.findall(r"(?m)^  ([a-z-]+) ", "\n".join(told.notes)) if page == "crane.1" else []
            )
            for verb in verbs:
                told = usage.ask([*self.emulator, str(path), verb])
                yield f"crane-{verb}.1", self.program(f"crane-{verb}.1", f"crane {verb}", told)
                content["SEE ALSO"][0] += f", {reference(f'crane-{verb}.1')}"
            yield page, content

    def key_entry(self, page: str, table: str, key: keys.Key) -> list[str]:
        given = (self.meanings.get(t, key.name, fallback="") for t in (table, table.split("/")[0]))
        files = self.book.mentioning(page.removesuffix(".5"))
        files[:0] = [place.partition("#")[0] for place in self.places(page)]
        meaning = next(filter(None, given), "") or self.book.meaning(key.name, files)
        text = self.writer.text(" ".join([sentence(meaning), *key.facts()]).strip())
        topics = [self.page_of(file) for file in self.book.mentioning(key.name)]
        shown = [reference(p) for p in topics if p and p != "crane-configuration.7"]
        if shown and len(shown) <= 3 and not key.alias_of:
            text += f" See {', '.join(shown)}."
        return entry(rf"{bold(key.name)}=\fI{key.value_name}\fR", text.strip())

    def key_table(self, page: str, table: str, rows: list[keys.Key]) -> list[str]:
        rows = sorted(rows, key=lambda key: key.name.lower())
        active = [key for key in rows if key.has_effect]
        lines = [line for key in active for line in self.key_entry(page, table, key)]
        for support, words in ("needless", "Not needed"), ("unsupported", "Not supported"):
            idle = [bold(key.name) for key in rows if key.support == support and not key.has_effect]
            lines += [".PP", f"{words}: {', '.join(idle)}."] if idle else []
        return lines

    def file(self, page: str, table: str, tables: dict[str, list[keys.Key]]) -> Page:
        name = page[:-2]
        lines = self.key_table(page, table, tables[table]) if table else []
        for record, rows in tables.items():
            if record.startswith(f"{table}/"):
                lines += [".SS", f"On a {record.partition('/')[2]} line"]
                lines += self.key_table(page, record, rows)
        return {
            "NAME": [self.given(page, "summary") or "a configuration file of Crane"],
            "DESCRIPTION": self.prose(page, name) or [f"It is beside {reference('slurm.conf.5')}."],
            "KEYS": lines,
            "SEE ALSO": self.see_also(page, name),
        }

    def file_pages(self, tables: dict[str, list[keys.Key]]) -> Iterator[tuple[str, Page]]:
        titles = " ".join(blocks[0].title for _, blocks in self.book.sections())
        files = {f"{name}.5": "" for name in FILE_NAME.findall(titles)}
        others = [p for p in self.index if p[-2:] in (".5", ".8") and p not in self.programs]
        files |= {page: self.given(page, "keys") for page in others}
        records = [rows for table, rows in tables.items() if "/" in table]
        for table, rows in tables.items():
            if rows not in records and table not in files.values():
                files[f"{table}.conf.5"] = table
        for page, table in files.items():
            yield page, self.file(page, table, tables)

    def topic_pages(self) -> Iterator[tuple[str, Page]]:
        for file, (title, *blocks) in self.book.pages.items():
            if (page := self.page_of(file) or "").endswith(".7"):
                content = {
                    "NAME": [title.title.replace("`", "")],
                    "DESCRIPTION": self.writer.blocks(blocks),
                }
                yield page, {**content, "SEE ALSO": [reference("crane.1")]}


def write(folder: Path, page: str, content: Page, version: str) -> None:
    name, _, section = page.rpartition(".")
    moment = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    head = f'.TH {literal(name.upper())} {section} {time.strftime("%F", moment)} "Crane {version}"'
    lines = [f'{head} "Crane Manual"', ".nh", ".ad l"]
    content["NAME"] = [rf"{literal(name)} \- {escape(content['NAME'][0])}"]
    for title, body in content.items():
        lines += [f".SH {title}", *body[body[0] == ".PP":]] if body else []
    path = folder / f"man{section}" / page
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", "ascii")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--doc", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--version", required=True)
    parser.add_argument("--emulator", type=shlex.split, default=[])
    parser.add_argument("--keys", required=True, help="the program list-keys")
    parser.add_argument("--aliases", type=str.split, default=[], help="NAME:PROGRAM ...")
    parser.add_argument("programs", type=Path, nargs="+")
    args = parser.parse_args()
    manual = Manual(args.doc, args.emulator, args.programs)
    pages = dict(manual.program_pages())
    for name, other in (alias.split(":") for alias in args.aliases):
        pages[f"{name}.1"] = manual.alias(name, other)
    pages.update(manual.file_pages(keys.ask([*args.emulator, args.keys])))
    pages.update(manual.topic_pages())
    shutil.rmtree(args.output, ignore_errors=True)
    for page, content in pages.items():
        write(args.output, page, content, args.version)


if __name__ == "__main__":
    main()
