import pytest

from twins import Twins


@pytest.fixture
def make_twins(request):
    """Makes clusters with failover. It takes the arguments of Twins, heads and start=False."""

    def make(*args, start=True, heads=2, **kwargs):
        made = Twins(*args, **kwargs)
        made.head_count = heads
        made.env["MALLOC_PERTURB_"] = 165  # so that a use of freed memory shows
        request.addfinalizer(made.close)
        request.addfinalizer(made.print_logs)
        if start:
            made.start()
        else:
            made.build()
        return made

    return make


@pytest.fixture(params=["shared", "etcd"])
def mode(request):
    return request.param
