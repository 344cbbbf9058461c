"""Who may reach the SCOW adapter, and its limits."""

import contextlib
import os
import signal
import socket
import struct

import pytest

from harness import PATIENCE_S, is_running, wait_until
from network import Network
from scow_client import CONF, GRPCURL, PACKAGE, Site, describe

pytestmark = [
    pytest.mark.root,
    pytest.mark.skipif(not GRPCURL.exists(), reason="scow: needs micromamba, for grpcurl"),
]

DATA, HEADERS, RESET, SETTINGS = 0, 1, 3, 4
END_STREAM, END_HEADERS = 1, 4
VERSION = b"\0\0\0\0\4\x08\x01\x10\x06"


class Connection(contextlib.AbstractContextManager):
    """Just enough of HTTP/2 to send what grpcurl will not."""

    def __init__(self, site):
        self.socket = socket.create_connection(("127.0.0.1", site.port), PATIENCE_S)
        self.reader = self.socket.makefile("rb")
        self.socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self.send(SETTINGS, 0, 0, b"")
        self.stream = -1

    def __exit__(self, *_):
        self.reader.close()
        self.socket.close()

    def send(self, kind, flags, stream, body):
        self.socket.sendall(len(body).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + body)

    def begin(self, call, body=bytes(5)):
        headers = {":method": "POST", ":scheme": "http", ":authority": "adapter"}
        headers |= {":path": f"/{PACKAGE}.{call}", "content-type": "application/grpc"}
        block = "".join(f"\0{len(k):c}{k}{len(v):c}{v}" for k, v in headers.items())
        self.stream += 2
        self.send(HEADERS, END_HEADERS, self.stream, block.encode())
        self.send(DATA, END_STREAM, self.stream, body)
        return self.stream

    def frames(self):
        while head := self.reader.read(9):
            yield *struct.unpack(">BBI", head[3:]), self.reader.read(int.from_bytes(head[:3]))

    def reply(self, wanted):
        """Its data, or None if it has none. No other call may end first."""
        data = None
        for kind, flags, stream, body in self.frames():
            data = body if kind == DATA else data
            if kind == HEADERS and flags & END_STREAM:
                assert stream == wanted
                return data
        raise AssertionError("the connection was closed")


@pytest.fixture
def make_site(request):
    def make(*args, **kwargs):
        made = Site(*args, **kwargs)
        request.addfinalizer(made.close)
        request.addfinalizer(made.print_logs)
        return made

    return make


def pid_of(site, program):
    (pid,) = [pid for pid, name in site.programs().items() if name == program]
    return pid


@pytest.mark.essential
def test_local_users_are_refused_by_default(make_site, request):
    network = Network("ipv4")  # which has its own port 8972
    request.addfinalizer(network.close)
    site, head = make_site(listen=None, own="ScowUsers=bob"), network.switch
    site.share_grpcurl()
    head.out(*site.adapter)
    assert head.out("ss", "-Hltn").split()[3::5] == ["127.0.0.1:8972"]
    for user in (None, "erin", "bob"):
        assert site.ask("GetVersion", {}, head, "127.0.0.1:8972", user)[0]
    said = describe(*site.ask("GetVersion", {}, head, "127.0.0.1:8972", "alice"))
    assert said == "PERMISSION_DENIED PEER_NOT_ALLOWED: uid 62001 is not among ScowUsers"


@pytest.mark.parametrize("family", ["ipv4", "ipv6"])
def test_other_machines_are_known_by_their_address(make_site, request, family):
    network = Network(family)
    request.addfinalizer(network.close)
    head, portal, near, stranger = (network.add(name, munge=False) for name in "abcd")
    bits = 31 if family == "ipv4" else 127
    site = make_site(listen="[::]", own=f"ScowNetworks={head.address},{portal.address}/{bits}")
    site.share_grpcurl()
    head.out(*site.adapter)
    address = f"{head.address}:{site.port}" if family == "ipv4" else f"[{head.address}]:{site.port}"

    def ask(place, user=None):
        return site.ask("GetVersion", {}, place, address, user)

    assert ask(head)[0] and ask(portal, "alice")[0] and ask(near)[0]
    assert describe(*ask(stranger)).endswith(f": {stranger.address} is not among ScowNetworks")
    assert describe(*ask(head, "alice")).endswith("is not among ScowUsers")


def test_a_caller_that_has_hung_up_is_not_taken_for_root(make_site):
    site = make_site().start()
    adapter = pid_of(site, "cranescow")
    os.kill(adapter, signal.SIGSTOP)
    with Connection(site) as connection:
        connection.begin("VersionService/GetVersion")
    os.kill(adapter, signal.SIGCONT)
    wait_until(lambda: "its user cannot be found" in (site.state / "cranescow.log").read_text())


def test_bad_settings_are_named(make_site):
    for line in ("ScowUsers=ghost", "ScowNetworks=10.0.0.0/33", "ScowListen=8972"):
        site = make_site(listen=None, own=line)
        done = site.run(*site.adapter)
        key, value = line.split("=")
        assert done.returncode == 1 and f"{key}: " in done.stderr and value in done.stderr


def test_bad_and_large_requests(make_site):
    site = make_site().start()
    said = site.refusal("SubmitScriptAsJob", userId="alice", script="#" * (4 << 20))
    assert said == "RESOURCE_EXHAUSTED TOO_LARGE: a request may have 4 MiB"
    assert len(site.refusal("ListAccounts", userId="名" * 50000).encode()) < 1100
    with Connection(site) as connection:
        for body in (b"", b"\0\0\0\0\2a", b"\1\0\0\0\0", b"\0\0\0\0\1\xff", bytes(10)):
            assert not connection.reply(connection.begin("VersionService/GetVersion", body))
        assert not connection.reply(connection.begin("VersionService/GetWeather"))
        assert connection.reply(connection.begin("VersionService/GetVersion")) == VERSION
    with contextlib.ExitStack() as stack:
        for _ in range(256):
            assert next(stack.enter_context(Connection(site)).frames())
        with contextlib.suppress(ConnectionError), Connection(site) as connection:
            assert not list(connection.frames())
    assert wait_until(lambda: site.run(*site.command("GetVersion"), input="{}").returncode == 0)


def test_slow_calls_hold_up_no_others_and_may_be_abandoned(make_site):
    site = make_site(CONF + "MessageTimeout=100").start()
    site.call("GetJobs")
    accounting, adapter = pid_of(site, "cranedbd"), pid_of(site, "cranescow")
    os.kill(accounting, signal.SIGSTOP)
    try:
        with Connection(site) as connection:
            slow = [connection.begin("JobService/GetJobs") for _ in range(40)]
            assert connection.reply(connection.begin("ConfigService/GetClusterConfig"))
            site.call("CreateAccount", accountName="lab", ownerUserId="alice")
            site.call("SubmitScriptAsJob", userId="alice", script="#SBATCH -H")
            for stream in slow[::2]:
                connection.send(RESET, 0, stream, (8).to_bytes(4))
    finally:
        os.kill(accounting, signal.SIGCONT)
    assert len(site.jobs("job_id")) == 1
    os.kill(adapter, signal.SIGTERM)
    wait_until(lambda: not is_running(adapter))
    assert (site.state / "cranescow.log").read_text().endswith("exiting\n")
