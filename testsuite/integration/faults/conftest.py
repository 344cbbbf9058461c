import pytest

from twins import Twins


@pytest.fixture
def make_twins(request):
    """Makes clusters of two controllers. It takes the arguments of Twins, and start=False."""

    def make(*args, start=True, **kwargs):
        made = Twins(*args, **kwargs)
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
