"""Changes fields of a request that one of Slurm's clients sent, by following its layout."""

import importlib.util
import io
import struct

from harness import SOURCE

WIRE = SOURCE / "src/compat/slurm/wire"
CAPTURES = SOURCE / "testsuite/wire/captures/24.11"
NO_VAL = 0xFFFFFFFE

spec = importlib.util.spec_from_file_location("generate", WIRE / "generate.py")
generate = importlib.util.module_from_spec(spec)
spec.loader.exec_module(generate)
RELEASE = generate.Release(WIRE / "layouts/24.11.layout")
WIDTHS = {**generate.NUMBERS, "byte": 1, "f64": 8}


def number_of(kind):
    return int(RELEASE.messages[kind][0])


def pack_text(text):
    data = b"" if text is None else text.encode() + b"\0"
    return struct.pack(">I", len(data)) + data


class Rewriter:
    """A field of a name in `changes` is changed wherever it is. With no source, all else is 0."""

    def __init__(self, source, changes):
        self.source, self.changes, self.unused = io.BytesIO(source), changes, set(changes)
        self.seen = {}

    def number(self, width):
        return int.from_bytes(self.source.read(width), "big")

    def value(self, kind, name):
        inner, suffix = generate.split(kind)
        if suffix:
            return self.several(inner, suffix, name)
        if inner in WIDTHS:
            self.seen[name] = self.number(WIDTHS[inner])
            return self.seen[name].to_bytes(WIDTHS[inner], "big")
        if inner not in ("str", "bitmap"):
            return self.lines(RELEASE.records[inner])
        count = self.number(4)
        if inner == "str":
            return struct.pack(">I", count) + self.source.read(count)
        return struct.pack(">I", count) + (b"" if count == NO_VAL else self.value("str", name))

    def several(self, inner, suffix, name):
        if suffix.startswith("?"):
            mark = self.number(1)
            return bytes([mark]) + (self.value(inner, name) if mark else b"")
        is_counted = suffix in ("[]", "[?]")
        count = self.number(4) if is_counted else self.seen[suffix[1:-1]]
        items = b"".join(self.value(inner, name) for _ in range(count * (count != NO_VAL)))
        return struct.pack(">I", count) * is_counted + items

    def field(self, kind, name):
        old = self.value(kind, name)
        if name not in self.changes or kind in RELEASE.records:
            return old
        self.unused.discard(name)
        new = self.changes[name]
        if kind.startswith("str["):
            return struct.pack(">I", 1) + pack_text(new)
        return pack_text(new) if kind == "str" else int(new).to_bytes(len(old), "big")

    def lines(self, lines):
        data = b""
        for line in lines:
            kind, *names = line.words
            if kind == "if":
                (name,) = names
                data += self.lines(line.children) if self.seen[name] else b""
            elif kind != "unset":
                data += b"".join(self.field(kind, name) for name in names)
        return data


def captured(folder, kind):
    """The body of the first such request in that folder, or in any."""
    for path in sorted(CAPTURES.glob(f"{folder or '*'}/*-{kind}.*")):
        data = path.read_bytes()
        start = 6 if path.suffix == ".dbd" else len(data) - int.from_bytes(data[10:14], "big")
        return data[start:]
    assert not folder, f"{folder} has no {kind}"
    return b""


def body_of(kind, folder, changes):
    rewriter = Rewriter(captured(folder, kind), changes)
    body = rewriter.lines(RELEASE.records[RELEASE.messages[kind][1]])
    assert not rewriter.unused, f"{kind} has no {rewriter.unused}"
    return body
