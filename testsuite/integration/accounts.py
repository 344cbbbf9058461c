"""Users that exist only for this process and its children, in a mount namespace of its own."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

CLONE_NEWNS = 0x20000
USERS = {"alice": 62001, "bob": 62002, "carol": 62003, "dave": 62004, "erin": 62005}
SHARED_GROUP = "physics:x:62100:alice,bob\n"


def _extend(path, lines):
    """Hides an account file behind a copy that has these lines in place of their namesakes."""
    names = {line.split(":")[0] for line in lines}
    present = Path(path).read_text().splitlines(keepends=True)
    kept = [line for line in present if line.split(":")[0] not in names]
    with tempfile.NamedTemporaryFile("w") as copy:
        copy.writelines(kept + lines)
        copy.flush()
        os.chmod(copy.name, 0o644)
        subprocess.run(["mount", "--bind", copy.name, path], check=True)


def add_privately():
    """Does nothing unless this process may make a namespace. Call it before any thread starts."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
        return
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    _extend("/etc/passwd", [f"{name}:x:{n}:{n}::/tmp:/bin/bash\n" for name, n in USERS.items()])
    _extend("/etc/group", [f"{name}:x:{n}:\n" for name, n in USERS.items()] + [SHARED_GROUP])


def are_added():
    return SHARED_GROUP in Path("/etc/group").read_text()
