"""Fixtures for the integration tests. doc/testing.md describes them."""

import json
import os
from pathlib import Path

import pytest

import accounts
import lsf_jobs
from harness import PREFIX, SOURCE, Cluster, Shell

CLIENTS = SOURCE / "build-clients"  # which the suite of that name fills


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, metavar="N", help="run every Nth test")


def pytest_collection_modifyitems(config, items):
    items[:] = items[:: config.getoption("every")]


def pytest_configure(config):
    if not (PREFIX / "bin").is_dir():
        raise pytest.UsageError(f"Crane is not in {PREFIX}: set CRANE_PREFIX")
    os.umask(0o022)
    if os.geteuid() == 0 and not hasattr(config, "workerinput"):  # xdist's workers inherit them
        accounts.add_privately()


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and not accounts.are_added():
        pytest.skip("needs root, with the right to make namespaces")


@pytest.fixture
def shell():
    """A scratch directory in which to run commands, with no cluster."""
    with Shell() as place:
        yield place


@pytest.fixture
def make_cluster(request):
    """Makes clusters that end with the test. It takes Cluster's arguments, and start=False."""

    def make(*args, start=True, **kwargs):
        made = Cluster(*args, **kwargs)
        request.addfinalizer(made.close)
        request.addfinalizer(made.print_logs)  # pytest shows them only if the test fails
        if start:
            made.up()
        return made

    return make


@pytest.fixture
def cluster(make_cluster):
    """A running cluster with the default nodes and partition."""
    return make_cluster()


@pytest.fixture(scope="module")
def running_lsf():
    with lsf_jobs.unlike_nodes() as shared:
        shared.up()
        yield shared


@pytest.fixture
def lsf(running_lsf):
    """Three unlike nodes that a file's tests share. Each test finds the queue empty."""
    yield running_lsf
    running_lsf.print_logs()
    running_lsf.env.pop("LSF_ENVDIR", None)
    running_lsf.run("bkill", "-r", "-u", "all", "0")
    running_lsf.wait_empty()


@pytest.fixture
def client(cluster):
    """Runs one of clients/programs on the cluster, and returns the JSON that it prints last."""
    cluster.env["PATH"] = f"{CLIENTS}/bin:{cluster.env['PATH']}"

    def run(program, *arguments):
        path = Path(__file__).parent / "clients" / "programs" / f"{program}.py"
        printed = cluster.out(CLIENTS / "bin" / "python", "-B", path, *arguments, timeout=300)
        return json.loads(printed.splitlines()[-1])

    return run
