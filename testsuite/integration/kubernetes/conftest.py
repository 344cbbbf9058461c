import pytest

from stage import Bridge, Kubernetes

NODES = "NodeName=n1 CPUs=2 RealMemory=500\nNodeName=n[2-4] CPUs=4 RealMemory=4000"


@pytest.fixture(scope="session")
def running_kubernetes(tmp_path_factory):
    made = Kubernetes(tmp_path_factory.mktemp("kubernetes"))
    made.start_scheduler()
    made.start_kubelet()
    yield made
    made.close()


@pytest.fixture
def kube(running_kubernetes):
    """Each test finds no pod, and no node but n1."""
    yield running_kubernetes
    running_kubernetes.reset()


@pytest.fixture
def share(kube, make_cluster):
    """Starts a cluster and cranekube, with these lines of kubernetes.conf."""

    def make(lines, access=None, start=True, nodes=NODES, **options):
        cluster = make_cluster(nodes=nodes, **options)
        bridge = Bridge(kube, cluster, lines, access)
        if start:
            bridge.start()
            bridge.wait_settled()
        return cluster, bridge

    return make
