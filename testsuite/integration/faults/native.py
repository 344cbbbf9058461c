"""Crane's own protocol, spoken from the test's process as any user."""

import contextlib
import functools
import os
import pwd
import socket
import subprocess

from google.protobuf import descriptor_pb2, message_factory, text_format

from harness import PATIENCE_S, SOURCE
from stand_in import REPLY, REQUEST, pack_frame, receive_frame


def compile_schemas(*words, source=SOURCE / "src"):
    command = ["protoc-c", f"-I{source}", "-o/dev/stdout", *words]
    compiled = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return descriptor_pb2.FileDescriptorSet.FromString(compiled).file


@functools.cache
def classes():
    files = compile_schemas("--include_imports", "proto/agent.proto", "proto/history.proto")
    return message_factory.GetMessages(files)


def message(kind, text=""):
    return text_format.Parse(text, classes()[kind]())


def status_of(holder):
    """Of a Reply or one of its results, by name."""
    return holder.DESCRIPTOR.fields_by_name["status"].enum_type.values_by_number[holder.status].name


@contextlib.contextmanager
def acting_as(user):
    """The kernel tells a socket's server the effective ids of whoever connects."""
    account, uid, gid = pwd.getpwnam(user), os.geteuid(), os.getegid()
    os.setegid(account.pw_gid)
    os.seteuid(account.pw_uid)
    try:
        yield
    finally:
        os.seteuid(uid)
        os.setegid(gid)


def connect(cluster, user, name="controller.sock"):
    link = socket.socket(socket.AF_UNIX)
    with acting_as(user):
        link.connect(str(cluster.dir / "run" / name))
    link.settimeout(PATIENCE_S)
    return link


def send(link, request):
    """It is a Request's text, or its bytes."""
    body = message("Request", request).SerializeToString() if isinstance(request, str) else request
    link.sendall(pack_frame(REQUEST, body))


def receive(link):
    kind, _, body = receive_frame(link)
    assert kind == REPLY, body
    return classes()["Reply"].FromString(body)


def ask(cluster, user, request, name="controller.sock"):
    with connect(cluster, user, name) as link:
        send(link, request)
        return receive(link)
