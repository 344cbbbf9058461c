"""Nodes that belong to one side at a time."""

import signal

import pytest

from harness import wait_until

SLEEPER = ("--wrap", "sleep 600")
OTHER = {"schedulerName": "default-scheduler"}
FOREIGN = {"key": "other-owner", "value": "kept", "effect": "PreferNoSchedule"}
BALANCE = "Balance=YES\nIdleTime=0\nWaitTime=0\n"


def move(cluster, *words):
    return cluster.out("crane", "kube", "move", *words)


def state(cluster, node):
    return cluster.out("sinfo", "-h", "-n", node, "-o", "%T %E")


def wait_note(bridge, node, words):
    wait_until(lambda: words in (bridge.node(node)["note"] or ""), f"{node} says {words}")


@pytest.mark.essential
def test_a_node_moves_each_way_under_load(kube, share):
    kube.change_node("n1", spec={"taints": [FOREIGN]})
    cluster, bridge = share("Nodes=n1 Side=crane")
    assert kube.taints("n1") == {"other-owner": "kept", "crane/side": "crane"}
    running = cluster.submit("-w", "n1", "--wrap", "until [ -e go ]; do sleep 0.1; done")
    cluster.wait_state(running, "RUNNING")
    kube.add_pod("service", "echo >serves; sleep 600", "100m", owner="ReplicaSet",
                 work=cluster.work, **OTHER)
    kube.add_pod("task", "echo >works; until [ -e done ]; do sleep 0.1; done", "100m",
                 work=cluster.work, **OTHER)
    kube.wait_told("service", "untolerated taint")

    with cluster.popen("crane", "kube", "move", "n1", "kubernetes") as moving:
        assert moving.stdout.readline() == "n1: waiting for a job to end\n"
        waiting = cluster.submit("-w", "n1", "--wrap", "true")
        assert state(cluster, "n1") == "draining moving to Kubernetes"
        assert not kube.node_of("service")
        cluster.write("go", "")
        assert "n1: now kubernetes\n" in moving.stdout.read() and moving.wait() == 0
    assert kube.taints("n1") == {"other-owner": "kept"}
    cluster.wait_file("serves")
    cluster.wait_file("works")
    cluster.run("scontrol", "update", "node=n1", "state=resume")
    assert state(cluster, "n1") == "drained lent to Kubernetes"
    assert "crane kube move n1 crane" in cluster.out("crane", "why", waiting)

    move(cluster, "n1", "crane", "--no-wait")
    wait_until(lambda: not kube.pod("service"), "the service is evicted")
    wait_note(bridge, "n1", "waiting for pod default/task to end")
    assert cluster.field(waiting, "%T") == "PENDING" and not kube.is_leaving("task")
    cluster.write("done", "")
    cluster.wait_state(waiting, "COMPLETED")
    assert kube.pod("task")["status"]["phase"] == "Succeeded"
    assert kube.taints("n1") == {"other-owner": "kept", "crane/side": "crane"}


def test_a_half_done_move_is_resumed_after_a_crash(kube, share):
    kube.add_node("n2")
    kube.add_node("n3")
    cluster, bridge = share("Nodes=n2 Side=crane\nNodes=n3 Side=kubernetes")
    job = cluster.submit("-w", "n2", *SLEEPER)
    cluster.wait_state(job, "RUNNING")
    kube.add_pod("service", owner="ReplicaSet", nodeName="n3", **OTHER)
    kube.add_pod("agent", owner="DaemonSet", nodeName="n3", **OTHER)
    move(cluster, "n2", "kubernetes", "--no-wait")
    move(cluster, "n3", "crane", "--no-wait")
    wait_until(lambda: kube.is_leaving("service"), "the pod is evicted")

    bridge.stop(signal.SIGKILL)
    cluster.restart()
    done = cluster.run("crane", "kube", "status")
    assert done.returncode == 1 and "is it running?" in done.stdout
    kube.remove("service")
    cluster.out("scancel", job)
    later = cluster.submit("-w", "n3", "-c4", "--wrap", "true")
    assert bridge.sides() == {"n2": "moving", "n3": "moving"}
    bridge.start()
    bridge.wait_sides(n2="kubernetes", n3="crane")
    cluster.wait_state(later, "COMPLETED")
    assert (kube.taints("n2"), kube.taints("n3")) == ({}, {"crane/side": "crane"})
    assert not kube.is_leaving("agent")


def test_force_stops_what_a_drain_waits_for_but_keeps_budgets(kube, share):
    kube.add_node("n2")
    cluster, bridge = share("Nodes=n2 Side=crane")
    jobs = [cluster.submit("-w", "n2", how, *SLEEPER) for how in ("--requeue", "--no-requeue")]
    for job in jobs:
        cluster.wait_state(job, "RUNNING")
    cluster.out("scontrol", "update", "node=n2", "state=drain", "reason=bad fan")
    move(cluster, "n2", "kubernetes", "--force")
    assert [cluster.field(job, "%T") for job in jobs] == ["PENDING", "CANCELLED"]

    budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    kube.post(budgets, {"metadata": {"name": "guarded"}, "spec": budget})
    kube.add_pod("bare", nodeName="n2", labels={"app": "guarded"}, **OTHER)
    kube.set_phase("bare", "Running")
    move(cluster, "n2", "crane", "--force", "--no-wait")
    wait_note(bridge, "n2", "disruption budget")
    kube.must("DELETE", f"{budgets}/guarded")
    wait_until(lambda: kube.is_leaving("bare"), "the pod is evicted")
    kube.remove("bare")
    bridge.wait_sides(n2="crane")
    assert state(cluster, "n2") == "drained bad fan"


def test_the_policy_moves_idle_nodes_toward_waiting_work_within_bounds(kube, share):
    for name in "n2", "n3", "n4":
        kube.add_node(name, labels={"pool": "shared"})
    lines = f"Nodes=n[2-4] Side=crane\n{BALANCE}StayTime=0\nMinCraneNodes=1"
    cluster, bridge = share(lines, partitions="PartitionName=batch Nodes=n[2-4] Default=YES")
    pod = {"nodeSelector": {"pool": "shared"}, **OTHER}
    kube.add_pod("never", cpu="5", **pod)
    kube.add_pod("a", cpu="3", **pod)
    sides = dict.fromkeys(["n2", "n3", "n4"], "crane") | {kube.wait_bound("a"): "kubernetes"}
    bridge.wait_sides(**sides)
    kube.add_pod("b", cpu="3", **pod)
    assert sides[kube.wait_bound("b")] == "crane"
    kube.add_pod("c", cpu="3", **pod)

    cluster.wait_state(cluster.submit("-c4", *SLEEPER), "RUNNING")
    job = cluster.submit("-c4", *SLEEPER)
    kube.remove("c")
    kube.finish("b")
    cluster.wait_state(job, "RUNNING")
    bridge.wait_sides(**sides)
    assert (cluster.dir / "cranekube.log").read_text().count("moving idle node") == 3


def test_moves_are_checked_and_a_changed_side_is_one(kube, share):
    kube.add_node("n2")
    cluster, bridge = share("Nodes=n[2-3] Side=crane\nNodes=n8 Side=crane")
    assert "n8, which is no node" in (cluster.dir / "cranekube.log").read_text()
    for words, user, message in [
        ("n2 kubernetes", "alice", "only an administrator"),
        ("n[2,4] kubernetes", None, "node n4 is not shared"),
        ("n9 crane", None, "are nodes"),
        ("n2 docker", None, "a side is crane, kubernetes or hybrid"),
        ("n2", None, "usage"),
    ]:
        done = cluster.run("crane", "kube", "move", *words.split(), user=user)
        assert done.returncode and message in done.stderr
    assert bridge.node("n3")["note"] == "Kubernetes has no such node"
    assert move(cluster, "n2", "crane", "--pin") == "n2: now crane"
    assert bridge.node("n2")["pinned"]

    move(cluster, "n3", "kubernetes", "--no-wait")
    assert bridge.stop() == 0
    cluster.out("crane", "kube", "forget", "n3")
    assert state(cluster, "n3") == "idle none"
    bridge.conf.write_text(bridge.conf.read_text().replace("n[2-3] Side=crane", "n2 side=Hybrid"))
    cluster.out("scontrol", "reconfigure")
    bridge.start()
    wait_until(lambda: bridge.sides() == {"n2": "hybrid"})
    wait_until(lambda: kube.taints("n2") == {"crane/side": "hybrid"})
