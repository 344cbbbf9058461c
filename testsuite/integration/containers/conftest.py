import shutil

import pytest

from harness import Shell
from pods import Depot, Site


@pytest.fixture(scope="session")
def depot():
    with Shell() as place:
        made = Depot(place.dir)
        yield made
        made.close()


@pytest.fixture(scope="session")
def running_site(depot):
    with Site(depot) as cluster:
        cluster.up()
        cluster.said("true", "-N2")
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
