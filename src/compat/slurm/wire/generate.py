#!/usr/bin/env python3
"""Turns the releases' layouts into C: generate.py STEM LAYOUT... writes STEM.h and STEM.c.

The header has one structure for each record and message, with the fields of every release. The
source has a table for each release, which decode.c and encode.c follow. doc/wire.md has the rules.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

NUMBERS = {"u8": 1, "u16": 2, "u32": 4, "u64": 8, "time": 8}
PLAIN = {"time": "int64_t", "f64": "double", "str": "const char *", "bitmap": "struct wire_bitmap"}
TESTS = {"=": "WIRE_IS", "!=": "WIRE_IS_NOT", "&": "WIRE_HAS", "!&": "WIRE_LACKS"}
SUFFIX = re.compile(r"(.+?)(\[[^][]*\]|\?\d*)")


@dataclass
class Line:
    place: str
    words: list[str]
    children: list["Line"] = field(default_factory=list)


def read(path: Path) -> list[Line]:
    parents = [Line("", [])]
    for number, text in enumerate(path.read_text().splitlines(), 1):
        code = text.partition("#")[0]
        if code.strip():
            del parents[(len(code) - len(code.lstrip())) // 2 + 1:]
            parents.append(Line(f"{path}:{number}", code.split()))
            parents[-2].children.append(parents[-1])
    return parents[0].children


def split(kind: str) -> tuple[str, str]:
    """A type's last suffix, and what it applies to."""
    match = SUFFIX.fullmatch(kind)
    return (match[1], match[2]) if match else (kind.partition(":")[0], "")


def is_list(kind: str) -> bool:
    inner, suffix = split(kind)
    return suffix.startswith("[") or bool(suffix and is_list(inner))


def item_of(kind: str) -> str:
    inner, suffix = split(kind)
    return inner if suffix.startswith("[") else item_of(inner)


def c_type(kind: str) -> str:
    inner, suffix = split(kind)
    if is_list(kind):
        return f"struct wire_{split(item_of(kind))[0]}_list"
    if suffix:
        return f"{c_type(inner)} *"
    if inner.startswith("body("):
        return "const void *"
    if inner in PLAIN:
        return PLAIN[inner]
    if inner in NUMBERS or inner == "byte":
        return f"uint{8 * NUMBERS.get(inner, 1)}_t"
    return f"struct wire_{inner}"


class Release:
    def __init__(self, path: Path) -> None:
        self.blocks = read(path)
        _, self.name, self.version = self.blocks[0].words
        self.tag = "r" + self.name.replace(".", "_")
        self.records: dict[str, list[Line]] = {}
        self.messages: dict[str, tuple[str, str]] = {}  # by name: the number and the record
        for block in self.blocks:
            if block.words[0] == "record":
                self.records[block.words[1]] = block.children
            elif block.words[0] == "message":
                self.add_message(block)
        for name in list(self.records):
            self.records[name] = self.flatten(name, self.records[name])

    def add_message(self, block: Line) -> None:
        _, number, name = block.words
        if [line.words[0] for line in block.children] == ["use"]:
            self.messages[name] = number, block.children[0].words[1]
        else:
            self.messages[name] = number, name.lower()
            self.records[name.lower()] = block.children

    def flatten(self, owner: str, lines: list[Line]) -> list[Line]:
        """Replaces `use` with the record's lines, and `repeat` with a list of a new record."""
        result = []
        for line in lines:
            if line.words[0] == "use":
                result += self.flatten(owner, self.records[line.words[1]])
            elif line.words[0] == "repeat":
                _, count, name = line.words
                self.records[f"{owner}_{name}"] = self.flatten(f"{owner}_{name}", line.children)
                result.append(Line(line.place, [f"{owner}_{name}[{count}]", name]))
            else:
                result.append(Line(line.place, line.words, self.flatten(owner, line.children)))
        return result


class Structures:
    """The fields of each record in any release. A number is as wide as the widest."""

    def __init__(self, releases: list[Release]) -> None:
        self.fields: dict[str, dict[str, str]] = {}
        for release in releases:
            for name, lines in release.records.items():
                self.add(self.fields.setdefault(name, {}), lines)

    def add(self, fields: dict[str, str], lines: list[Line]) -> None:
        for line in lines:
            kind, *names = line.words
            self.add(fields, line.children)
            for name in [] if kind in ("if", "else", "unset") else names:
                kinds = [fields.get(name, kind), kind]
                if all(c_type(one).endswith("_t") for one in kinds):
                    fields[name] = max(kinds, key=lambda one: NUMBERS[split(one)[0]])
                elif c_type(kinds[0]) == c_type(kind):
                    fields[name] = kind
                else:
                    sys.exit(f"{line.place}: {name} is a {kinds[0]} elsewhere: give it a new name")

    def declare(self, name: str, done: set[str]) -> list[str]:
        """The structure, after those that it holds."""
        if name in done or name not in self.fields:
            return []
        done.add(name)
        before, members = [], []
        for member, kind in self.fields[name].items():
            before += self.declare(split(kind)[0], done)
            if is_list(kind):
                members += [f"size_t n_{member};", f"{c_type(item_of(kind))} *{member};"]
            else:
                members.append(f"{c_type(kind)} {member};")
        members = [f"    {member}" for member in members or ["char nothing;"]]
        return [*before, f"struct wire_{name} {{", *members, "};"]


class Tables:
    def __init__(self, release: Release, structures: Structures) -> None:
        self.release, self.structures = release, structures

    def place(self, record: str, name: str) -> str:
        return f"PLACE(wire_{record}, {name})"

    def type(self, record: str, kind: str) -> str:
        inner, suffix = split(kind)
        if kind == "unset":
            return "TYPE(WIRE_UNSET, .size = 0)"
        if suffix.startswith("?"):
            members = f"WIRE_OPTIONAL, .mark = {suffix[1:] or 1}"
        elif suffix:
            members = self.counting(record, suffix[1:-1])
        elif inner.startswith("body("):
            members = f"WIRE_BODY, .source = {self.place(record, inner[5:-1])}"
        elif inner in NUMBERS or inner == "byte":
            members = f"WIRE_NUMBER, .width = {NUMBERS.get(inner, 1)}"
        elif inner in PLAIN:
            members = {"f64": "WIRE_REAL", "str": "WIRE_TEXT", "bitmap": "WIRE_BITMAP"}[inner]
        else:
            members = f"WIRE_NESTED, .record = &{self.release.tag}_{inner}"
        members += f", .item = {self.type(record, inner)}" if suffix else ""
        size = "sizeof(struct wire_list)" if is_list(kind) else f"sizeof({c_type(kind)})"
        return f"TYPE({members}, .size = {size})"

    def counting(self, record: str, count: str) -> str:
        if count in ("", "?"):
            return "WIRE_LIST_OR_NONE" if count else "WIRE_LIST"
        source, _, less = count.partition("-")
        members = f"WIRE_RUN, .source = {self.place(record, source)}"
        return f"{members}, .less = {self.place(record, less)}" if less else members

    def condition(self, record: str, words: list[str]) -> str:
        name, test, operand = words if len(words) > 1 else [words[0], "!=", "0"]
        operand = operand.replace("NO_VAL", "WIRE_NO_VAL")
        return f'"{name}", {self.place(record, name)}, .test = {TESTS[test]}, .operand = {operand}'

    def steps(self, record: str, lines: list[Line], counts: dict[str, str]) -> list[str]:
        """A test's `skip` is the number of steps that it guards."""
        steps, condition = [], ""
        for line in lines:
            kind, *names = line.words
            if kind in ("if", "else"):
                guarded = self.steps(record, line.children, counts)
                condition = self.condition(record, names) if kind == "if" else condition
                inverse = ", .inverse = true" if kind == "else" else ""
                steps += [f"{{{condition}{inverse}, .skip = {len(guarded)}}}", *guarded]
            elif kind == "undescribed":
                steps.append('{"undescribed", .type = TYPE(WIRE_UNDESCRIBED, .size = 0)}')
            else:
                steps += [self.field(record, kind, name, counts) for name in names]
        return steps

    def field(self, record: str, kind: str, name: str, counts: dict[str, str]) -> str:
        place = self.place(record, f"n_{name}" if is_list(kind) else name)
        derived = ""
        if name in counts:
            derived = f", .length = {self.place(record, counts[name])}"
        elif kind == "str":
            derived = ", .plain = WIRE_PLAIN_TEXT"
        elif (bare := kind.partition(":")[0]) in NUMBERS and not split(kind)[1]:
            is_widest = c_type(kind) == c_type(self.structures.fields[record][name])
            derived = f", .plain = {NUMBERS[bare]}" if is_widest else ""
        return f'{{"{name}", {place}, .type = {self.type(record, kind)}{derived}}}'

    def record(self, name: str, lines: list[Line]) -> list[str]:
        counts: dict[str, str] = {}  # the fields that are just the length of a later list
        for line in reversed(lines):
            if count := re.fullmatch(r"\[(\w+)\]", split(line.words[0])[1]):
                counts[count[1]] = f"n_{line.words[1]}"
        steps = self.steps(name, lines, counts)
        head = f'{self.release.tag}_{name} = {{"{name}", sizeof(struct wire_{name}), {len(steps)},'
        rows = [f"    {step}," for step in steps or ["{0}"]]
        start = f"static const struct wire_layout {head} (const struct wire_rule[]){{"
        return [start, *rows, "}};"]

    def write(self) -> list[str]:
        tag, records = self.release.tag, self.release.records
        text = [f"static const struct wire_layout {tag}_{name};" for name in records]
        for name, lines in records.items():
            text += self.record(name, lines)
        text.append(f"static const struct wire_layout *const {tag}_records[WIRE_RECORD_COUNT] = {{")
        text += [f"    [WIRE_RECORD_{name.upper()}] = &{tag}_{name}," for name in records]
        text += ["};", f"static const struct wire_message_row {tag}_messages[] = {{"]
        for name, (_, record) in self.release.messages.items():
            text.append(f'    {{WIRE_{name}, "{name}", &{tag}_{record}}},')
        return [*text, "    {0}", "};"]


def constants(releases: list[Release]) -> dict[str, str]:
    found: dict[str, str] = {}
    for release in releases:
        found |= {f"WIRE_{name}": number for name, (number, _) in release.messages.items()}
        for block in release.blocks:
            if block.words[0] in ("enum", "flags") and block.words[1] != "reason":
                pairs = [word.split("=") for line in block.children for word in line.words]
                found |= {f"WIRE_{block.words[1].upper()}_{name}": value for name, value in pairs}
    return found


def reasons(release: Release) -> list[str]:
    lines = [line for one in release.blocks if one.words[1] == "reason" for line in one.children]
    pairs = [word.split("=") for line in lines for word in line.words]
    return [f'    {{"{name}", {value}}},' for name, value in pairs]


def header(releases: list[Release], structures: Structures) -> list[str]:
    text = ["#pragma once", '#include "compat/slurm/wire/values.h"']
    text += [f"#define {name} {value}" for name, value in constants(releases).items()]
    errors = [name[11:] for name in constants(releases) if name.startswith("WIRE_ERROR_")]
    text += ["#define WIRE_ERRORS(EACH) " + " ".join(f"EACH({name})" for name in errors)]
    text += ["enum wire_record {", *(f"    WIRE_RECORD_{n.upper()}," for n in structures.fields)]
    text += ["    WIRE_RECORD_COUNT", "};"]
    done: set[str] = set()
    return text + [line for name in structures.fields for line in structures.declare(name, done)]


def source(releases: list[Release], structures: Structures) -> list[str]:
    text = [
        '#include "compat/slurm/wire/table.h"',
        "#define PLACE(record, name) "
        "{offsetof(struct record, name), sizeof(__typeof__(((struct record *)0)->name))}",
        "#define TYPE(...) &(const struct wire_type){__VA_ARGS__}",
    ]
    text += [line for release in releases for line in Tables(release, structures).write()]
    text.append("const struct wire_release wire_releases[] = {")
    for one in releases:
        text.append(f'    {{"{one.name}", {one.version}, {one.tag}_records, {one.tag}_messages}},')
    text += ["    {0}", "};", "const struct wire_reason wire_reasons[] = {"]
    return [*text, *reasons(releases[0]), "    {0}", "};"]


def main(stem: str, *paths: str) -> None:
    releases = sorted((Release(Path(path)) for path in paths), key=lambda one: one.name)[::-1]
    structures = Structures(releases)
    for suffix, writer in ("h", header), ("c", source):
        lines = ["/* Generated from the layouts. */", *writer(releases, structures), ""]
        Path(f"{stem}.{suffix}").write_text("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
