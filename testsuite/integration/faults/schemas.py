"""What a release's messages look like on the wire. To record them: schemas.py >released.txt"""

import collections
import sys
from pathlib import Path

from google.protobuf.descriptor_pb2 import FieldDescriptorProto

sys.path.append(str(Path(__file__).parents[1]))
from harness import SOURCE  # noqa: E402
from native import compile_schemas  # noqa: E402


def describe(field):
    kind = field.type_name.lstrip(".") or FieldDescriptorProto.Type.Name(field.type)[5:].lower()
    return f"{field.number}:{kind}{'*' * (field.label == field.LABEL_REPEATED)}"


def add(found, prefix, messages, enums):
    for enum in enums:
        found[prefix + enum.name] += [f"{value.number}:{value.name}" for value in enum.value]
    for message in messages:
        found[prefix + message.name] += [describe(field) for field in message.field]
        add(found, f"{prefix}{message.name}.", message.nested_type, message.enum_type)


def present(source=SOURCE / "src"):
    """The numbered parts of each message and enumeration, by its name."""
    found = collections.defaultdict(list)
    for path in source.rglob("*.proto"):
        (file,) = compile_schemas(path, source=source)
        add(found, "", file.message_type, file.enum_type)
    return found


if __name__ == "__main__":
    for name, parts in sorted(present(*map(Path, sys.argv[1:])).items()):
        print(name, *parts)
