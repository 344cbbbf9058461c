"""One user's flood, on each route, beside another's single request."""

import contextlib
import os
import resource
import select
import signal
import time

import pytest

import native
import slurm_wire
from harness import PATIENCE_S
from rest_client import Api
from test_gateway import ALL_JOBS, make_site

pytestmark = pytest.mark.root
essential = pytest.mark.essential

LINKS, PIPELINED = 250, 4
PING = "administer {}"
SUBMIT = 'submit { hold: true script: "#!" spec { name: "marked" work_dir: "/" } }'
PLACES_OF_REST, PLACES_OF_WIRE, MAY_WAIT, BACK_OFF = 16, 32, 256, 1804
GET_JOBS = b"GET /slurm/v0.0.42/jobs HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture
def keep():
    """Closes the sockets that it is given when the test ends."""
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def first_to_answer(links):
    poll = select.poll()
    for link in links:
        poll.register(link, select.POLLIN)
    ready = poll.poll(PATIENCE_S * 1000)[0][0]
    return next(link for link in links if link.fileno() == ready)


def flood_then_submit(cluster, keep, flood, submitter):
    """The controller finds them all waiting at once. Returns the flood's replies and the job."""
    links = [keep(native.connect(cluster, user)) for user in ["bob"] * LINKS + [submitter]]
    for link in links:
        native.send(link, "get_cluster {}")
        native.receive(link)
    packed = native.message("Request", flood).SerializeToString()
    with stopped(cluster.pid()):
        for link in [link for link in links[:-1] for _ in range(PIPELINED)]:
            native.send(link, packed)
        native.send(links[-1], SUBMIT)
    replies = [native.receive(link) for link in links[:-1] * PIPELINED]
    assert {native.status_of(reply) for reply in replies} == {"OK"}
    return replies, native.receive(links[-1]).submitted.job


@essential
def test_another_users_request_does_not_wait_behind_a_flood(cluster, keep):
    _, job = flood_then_submit(cluster, keep, SUBMIT, "alice")
    assert 0 < job < LINKS * PIPELINED * 0.8


@essential
def test_a_users_submission_does_not_wait_behind_their_own_listings(cluster, keep):
    cluster.out("sh", "-ec", "for i in $(seq 30); do sbatch -H --wrap true; done")
    replies, _ = flood_then_submit(cluster, keep, "list_jobs { fields: 268435455 }", "bob")
    assert sum(b"marked" in reply.jobs.rows for reply in replies) > len(replies) * 0.2


@essential
@pytest.mark.parametrize("socket", ["controller.sock", "relay.sock"])
def test_past_the_rate_requests_wait_and_none_is_lost(make_cluster, socket):
    cluster = make_cluster(files={"crane.conf": "UserRequestRate=40\n"})
    cluster.submit("-W", "--wrap", "true")  # so the relay has its link
    start = time.monotonic()
    for _ in range(62):
        assert native.status_of(native.ask(cluster, "bob", PING, socket)) == "OK"
    assert time.monotonic() - start > 0.5


def test_root_has_no_rate(make_cluster):
    cluster = make_cluster(files={"crane.conf": "UserRequestRate=1\n"})
    cluster.out("sh", "-ec", f"for i in $(seq {2 * PATIENCE_S}); do scontrol ping; done")


def test_requests_that_wait_their_turn_take_bounded_memory(make_cluster, keep):
    cluster = make_cluster(files={"crane.conf": "UserRequestRate=1\n"})
    large = native.classes()["Request"](list_job_groups="x" * (20 << 20)).SerializeToString()
    links = [keep(native.connect(cluster, "bob")) for _ in range(LINKS)]
    for link in links:  # for minutes to come
        native.send(link, "list_nodes {}")
    links = [keep(native.connect(cluster, "bob")) for _ in range(4)]
    for link in links:
        native.send(link, large)
    assert "waiting their turn" in native.receive(first_to_answer(links)).detail


@essential
def test_a_flood_of_rest_takes_only_its_users_share(make_cluster, keep):
    cluster = Api(make_cluster, "MessageTimeout=100").cluster
    with stopped(cluster.pid()):
        links = []
        for _ in range(PLACES_OF_REST + MAY_WAIT + 1):
            links.append(keep(native.connect(cluster, "bob", "rest.sock")))
            links[-1].sendall(GET_JOBS)
        assert first_to_answer(links).recv(12) == b"HTTP/1.1 429"
        other = keep(native.connect(cluster, "alice", "rest.sock"))
        other.sendall(b"GET /openapi/v3 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert other.recv(12) == b"HTTP/1.1 200"
    assert sum(link.recv(12) == b"HTTP/1.1 200" for link in links) == len(links) - 1


def test_a_flood_of_slurms_wire_takes_only_its_users_share(make_cluster, keep):
    client = make_site(make_cluster, "MessageTimeout=100")
    client.cluster.up()
    count = PLACES_OF_WIRE + MAY_WAIT + 1
    frames = [client.signed(slurm_wire.JOB_INFO, ALL_JOBS, "bob") for _ in range(count)]
    with stopped(client.cluster.pid()):
        links = []
        for frame in frames:
            links.append(keep(client.connect()))
            links[-1].sendall(frame)
        assert first_to_answer(links).makefile("rb").read()[-4:] == BACK_OFF.to_bytes(4, "big")
        federation, its_answer = 2049, 2050  # which the gateway gives by itself
        assert client.ask(client.signed(federation, user="alice"))[0] == its_answer
    assert sum(bool(link.recv(1)) for link in links) == len(links) - 1


def test_idle_connections_to_rest_push_out_only_their_users_own(make_cluster, keep):
    api, idle_seconds = Api(make_cluster), 10
    start = time.monotonic()
    other = keep(native.connect(api.cluster, "alice", "rest.sock"))
    links = [keep(native.connect(api.cluster, "bob", "rest.sock")) for _ in range(1010)]
    assert first_to_answer([other, *links]) is not other or time.monotonic() - start > idle_seconds
