import shutil

import pytest

import cgroups
from harness import Shell, wait_until
from pods import Depot, Site


@pytest.fixture(scope="session")
def depot():
    if cgroups.UNIFIED:
        pytest.skip("containers: its agents share a cgroup, which needs cgroup v1")
    with Shell() as place:
        made = Depot(place.dir)
        yield made
        made.close()


@pytest.fixture(scope="session")
def running_site(depot):
    with Site(depot) as cluster:
        cluster.up()
        wait_until(lambda: cluster.sh("true", "-N2").returncode == 0, "the runtime serves", 300)
        cluster.wait_clear()
        yield cluster


@pytest.fixture
def site(running_site):
    """Each test finds it empty, and must leave no pod."""
    yield running_site
    running_site.print_logs()
    print(*(path.read_text() for path in running_site.work.glob("errors")))
    running_site.out("scancel", "--partition=batch", user=None)
    running_site.wait_clear()
    for path in running_site.work.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
