"""Every row of the table in rights.py, as every role."""

import contextlib
import dataclasses
import re

import pytest

import rights
from harness import SOURCE, Cluster, is_running, wait_until
from native import ask
from rights import ANYONE, MANAGERS, ROLES
from rights_site import Site, Things, parse_native

pytestmark = [pytest.mark.root, pytest.mark.essential]

TABLES = {"native": rights.NATIVE, "wire": rights.WIRE, "rest": rights.REST}
ROWS = [(route, row) for route, table in TABLES.items() for row in table]
SHOWING_JOBS = [(route, row) for route, row in ROWS if row.shows == "$job_name"]


def names(rows):
    return [f"{route}: {row.request[:70]}" for route, row in rows]


def keep_running(conf):
    with Cluster() as cluster:
        yield Site(lambda **_: cluster, conf)


@pytest.fixture(scope="module")
def site():
    yield from keep_running("")


@pytest.fixture(scope="module")
def private_site():
    yield from keep_running("PrivateData=jobs")


@contextlib.contextmanager
def things_of(site):
    things = Things(site)
    try:
        yield things
    finally:
        things.clear()


def refusal_of(site, route, row, role, things):
    refusal, reply = getattr(site, route)(ROLES[role], row, things)
    if not refusal and things.fill(row.shows).encode() not in reply:
        return "it is not shown"
    return refusal not in row.passes and refusal


def check_refused(site, route, row):
    site.settle()
    with things_of(site) as things:
        things.uid = 0
        for text in [row.request, row.body, *getattr(row.changes, "values", tuple)()]:
            things.fill(text)
        before = site.state()
        for role in ANYONE - row.allowed:
            assert refusal_of(site, route, row, role, things), f"{role} was allowed"
        assert site.state() == before


def check_allowed(site, route, row, role):
    controller = site.cluster.pid()
    with things_of(site) as things:
        refusal = refusal_of(site, route, row, role, things)
        assert not refusal, f"{role} was refused: {refusal}"
        if row.stops:
            restart(site, controller, row)


def restart(site, controller, row):
    wait_until(lambda: not is_running(controller), "the controller has stopped")
    if "STOP_ALL" in row.request:
        site.cluster.crane("down")
    site.cluster.up()


def check(site, route, row):
    if row.allowed != ANYONE:
        check_refused(site, route, row)
    for role in row.allowed:
        check_allowed(site, route, row, role)


@pytest.mark.parametrize("route, row", ROWS, ids=names(ROWS))
def test_row(site, route, row):
    check(site, route, row)


@pytest.mark.parametrize("route, row", SHOWING_JOBS, ids=names(SHOWING_JOBS))
def test_private_jobs_are_shown_only_to_those_who_manage_them(private_site, route, row):
    check(private_site, route, dataclasses.replace(row, allowed=MANAGERS))


def kinds_of(descriptor, prefix=""):
    return {prefix + field.name for field in descriptor.oneofs_by_name["call"].fields}


def is_served(site, kind):
    """A request of the schema that the controller does not know needs no row."""
    request = parse_native("")
    field = request.DESCRIPTOR.fields_by_name.get(kind)
    if not field:
        return True
    if field.message_type:
        getattr(request, kind).SetInParent()
    else:
        setattr(request, kind, field.default_value)
    reply = ask(site.cluster, "bob", request.SerializeToString())
    return "not know that request" not in reply.detail


def test_every_native_request_has_a_row(site):
    with_actions = "act_on_jobs", "administer"
    request = parse_native("").DESCRIPTOR
    wanted = kinds_of(request)
    wanted |= kinds_of(request.file.pool.FindMessageTypeByName("HistoryQuery"), "history ")
    for kind in with_actions:
        actions = request.fields_by_name[kind].message_type.enum_types_by_name["Action"]
        wanted |= {f"{kind} {{ action: {action.name}" for action in actions.values}
    requests = [row.request for row in rights.NATIVE]
    lacking = [kind for kind in wanted if not any(re.match(rf"{kind}\b", one) for one in requests)]
    assert not [kind for kind in lacking if is_served(site, kind)]


def test_every_request_of_slurms_wire_has_a_row():
    sources = (SOURCE / "src/compat/slurm/gateway").rglob("*.c")
    route = re.compile(r"\{WIRE_(?:REQUEST_)?(\w+),\s+\w+\},")
    served = {name for path in sources for name in route.findall(path.read_text())}
    assert served == {row.request for row in rights.WIRE}


def test_every_operation_of_rest_has_a_row(site):
    requests = [row.request.partition("?")[0].replace("$with_job", "") for row in rights.REST]
    operations = [
        f"{method.upper()} {path.replace('/v0.0.42', '').strip('/')}"
        for path, methods in site.api.ask("GET", "/openapi/v3").body["paths"].items()
        for method in methods
    ]
    named = {request for request in requests if request in operations}
    assert len(operations) > 40
    for operation in set(operations) - named:
        pattern = re.sub(r"\{\w+\}", "[^/]+", operation)
        assert any(re.fullmatch(pattern, one) for one in set(requests) - named), operation
