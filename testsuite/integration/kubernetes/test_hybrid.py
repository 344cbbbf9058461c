"""Pods that queue as Crane's jobs. Those on n1 really run."""

import itertools

import pytest

from harness import wait_until

SLEEPER = ("--wrap", "sleep 600")
ACCOUNTING = "AccountingStorageType=accounting_storage/slurmdbd\n"
OTHER = {"schedulerName": "default-scheduler"}
TOLERANT = {"tolerations": [{"operator": "Exists"}], **OTHER}
TIERS = {
    "conf": "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE",
    "partitions": "PartitionName=low Nodes=n2 Default=YES\n"
                  "PartitionName=high Nodes=n2 PriorityTier=2",
}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def group(name, size):
    return {"crane/pod-group": name, "crane/pod-group-size": str(size)}


def wait_reason(cluster, job, reason):
    wait_until(lambda: cluster.field(job, "%r") == reason, f"{job} waits for {reason}")


def used(cluster, node):
    return cluster.out("sinfo", "-h", "-n", node, "-O", "CPUsState,AllocMem").split()


@pytest.mark.essential
def test_a_real_pod_runs_as_a_job_until_it_ends_or_is_cancelled(kube, share):
    cluster, bridge = share("Nodes=n1 Side=hybrid")
    assert kube.taints("n1") == {"crane/side": "hybrid"}
    kube.add_pod("failing", "echo hello >said; exit 3", work=cluster.work)
    kube.add_pod("lasting", "echo >began; sleep 600", cpu="250m", work=cluster.work)
    cluster.wait_state(bridge.job("failing"), "FAILED")
    assert cluster.read("said") == "hello\n"
    assert "ExitCode=3:0" in cluster.out("scontrol", "show", "job", bridge.job("failing"))

    job = bridge.job("lasting")
    cluster.wait_file("began")
    assert cluster.field(job, "%T %a %N %C %m") == "RUNNING default n1 1 50M"
    assert kube.pod("lasting")["metadata"]["annotations"]["crane/job"] == job
    assert used(cluster, "n1") == ["1/1/0/2", "50"]
    cluster.out("scancel", job)
    cluster.wait_state(job, "CANCELLED")
    assert kube.pod("lasting").get("status", {}).get("phase") in (None, "Failed")
    assert kube.wait_event("lasting", "Evicted") == f"Crane's job {job} was cancelled"


@pytest.mark.essential
def test_pods_and_batch_jobs_compete_for_a_node_and_never_overbook_it(kube, share):
    cluster, bridge = share("Nodes=n1 Side=hybrid")
    cluster.write("log", "", 0o666)
    script = "echo 1 >>log; until [ -e {} ]; do sleep 0.1; done; sleep 0.3; echo -1 >>log"
    kube.add_pod("other", script.format("leave"), work=cluster.work, **TOLERANT)
    cluster.wait_file("log")
    wait_until(lambda: used(cluster, "n1")[0] == "1/1/0/2", "the other pod is subtracted")
    jobs = []
    for name in "first", "second":
        kube.add_pod(name, script.format("go"), work=cluster.work)
        jobs += [bridge.job(name), cluster.submit("-w", "n1", "--wrap", script.format("go"))]
    wait_until(lambda: cluster.read("log") == "1\n1\n", "the node is full")
    assert [cluster.field(job, "%t") for job in jobs] == ["R", "PD", "PD", "PD"]
    kube.wait_told("second", f"waits as Crane's job {jobs[2]}")
    assert jobs[2] in kube.wait_event("second", "Queued")
    cluster.write("leave", "")
    cluster.wait_state(jobs[1], "RUNNING")
    cluster.write("go", "")
    for job in jobs:
        cluster.wait_state(job, "COMPLETED")
    levels = list(itertools.accumulate(map(int, cluster.read("log").split())))
    assert (len(levels), max(levels), levels[-1]) == (10, 2, 0)


@pytest.mark.essential
def test_a_gang_waits_whole(kube, share):
    kube.add_node("n2")
    kube.add_node("n3")
    cluster, bridge = share("Nodes=n[2-3] Side=hybrid")
    blocker = cluster.submit("-w", "n3", "-c3", *SLEEPER)
    cluster.wait_state(blocker, "RUNNING")
    for name in "ab":
        kube.add_pod(name, cpu="2", labels=group("gang", 3))
    kube.wait_told("b", "waits for the other pods")
    assert not bridge.jobs("gang")
    kube.add_pod("c", cpu="2", labels=group("gang", 3))
    for name in "abc":
        kube.wait_told(name, "(resources)")
    assert not any(map(kube.node_of, "abc"))

    kube.remove("c")
    cluster.wait_state(bridge.job("gang"), "CANCELLED")
    cluster.out("scancel", blocker)
    kube.wait_told("a", "waits for the other pods")
    kube.add_pod("d", cpu="2", labels=group("gang", 3))
    assert sorted(map(kube.wait_bound, "abd")) in (["n2", "n2", "n3"], ["n2", "n3", "n3"])
    job = bridge.job("gang")
    assert cluster.field(job, "%T %C %D") == "RUNNING 6 2"
    for name in "abd":
        assert cluster.field(job, "%T") == "RUNNING"
        kube.finish(name)
    cluster.wait_state(job, "COMPLETED")


def test_a_gang_that_cannot_be_bound_whole_is_undone(kube, share):
    kube.add_node("n2")
    cluster, bridge = share("Nodes=n2 Side=hybrid")
    policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    rules = {"resourceRules": [rule | {"resources": ["pods/binding"]}]}
    checks = [{"expression": "object.metadata.name != 'barred'", "message": "it is barred"}]
    named = {"metadata": {"name": "bar"}}
    policy = {"matchConstraints": rules, "validations": checks}
    kube.post(policies + "ies", named | {"spec": policy})
    binding = {"policyName": "bar", "validationActions": ["Deny"]}
    kube.post(policies + "ybindings", named | {"spec": binding})
    kube.add_pod("barred", labels=group("gang", 2))
    trial = {"metadata": {"name": "barred"}, "target": {"name": "n2"}}
    path = "/api/v1/namespaces/default/pods/barred/binding?dryRun=All"
    wait_until(lambda: kube.call("POST", path, trial)[0] == 422, "the policy holds")
    kube.add_pod("free", labels=group("gang", 2))
    assert "could not bind all" in kube.wait_event("free", "Evicted")
    wait_until(lambda: kube.is_leaving("free"))
    assert "it is barred" in kube.wait_event("barred", "FailedScheduling")
    kube.remove("free")
    cluster.wait_state(bridge.job("gang"), "CANCELLED")
    assert not kube.node_of("barred")


def test_a_gang_that_loses_a_node_keeps_the_other_until_its_pod_has_gone(kube, share):
    kube.add_node("n2")
    kube.add_node("n3")
    cluster, bridge = share("Nodes=n[2-3] Side=hybrid")
    for name in "ab":
        kube.add_pod(name, cpu="4", labels=group("gang", 2), terminationGracePeriodSeconds=120)
    assert sorted(map(kube.wait_bound, "ab")) == ["n2", "n3"]
    waiting = cluster.submit("-w", "n3", *SLEEPER)
    cluster.out("scontrol", "update", "node=n2", "state=down", "reason=test")
    wait_until(lambda: all(map(kube.is_leaving, "ab")), "the pods are evicted")
    assert (cluster.field(bridge.job("gang"), "%t"), cluster.field(waiting, "%t")) == ("CG", "PD")
    bridge.stop()
    cluster.out("scontrol", "update", "node=n3", "state=down", "reason=test")
    cluster.wait_state(bridge.job("gang"), "NODE_FAIL")


def test_a_gang_that_has_no_room_where_it_starts_tries_ever_more_seldom(kube, share):
    kube.add_node("n2", pods="1")
    share("Nodes=n2 Side=hybrid")
    for name in "ab":
        kube.add_pod(name, labels=group("gang", 2))
    events = "/api/v1/events?fieldSelector=involvedObject.name=a,reason=FailedScheduling"
    wait_until(lambda: "queues again in 4 s" in str(kube.must("GET", events)), "the third try")
    assert not any(map(kube.node_of, "ab"))


def test_a_preempted_pod_is_gone_before_the_job_starts(kube, share):
    kube.add_node("n2")
    cluster, bridge = share("Nodes=n2 Side=hybrid\nMaxGrace=50", **TIERS)
    kube.add_pod("victim", cpu="3", labels={"app": "kept"}, terminationGracePeriodSeconds=9999)
    kube.wait_bound("victim")
    kube.set_phase("victim", "Running")
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "kept"}}}
    path = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
    kube.post(path, {"metadata": {"name": "kept"}, "spec": budget})
    urgent = cluster.submit("-p", "high", "-c2", *SLEEPER)
    wait_until(lambda: kube.is_leaving("victim"), "the pod is evicted")
    assert kube.pod("victim")["metadata"]["deletionGracePeriodSeconds"] == 50
    assert "was preempted" in kube.wait_event("victim", "Preempted")
    cluster.restart()
    assert (cluster.field(bridge.job("victim"), "%t"), cluster.field(urgent, "%t")) == ("CG", "PD")
    kube.remove("victim")
    cluster.wait_state(urgent, "RUNNING")
    cluster.wait_state(bridge.job("victim"), "PREEMPTED")


def test_preempting_does_not_count_on_what_another_pod_has(kube, share):
    kube.add_node("n2")
    cluster, bridge = share("Nodes=n2 Side=hybrid", **TIERS)
    first, *victims = [cluster.submit(*SLEEPER) for _ in range(4)]
    cluster.wait_state(victims[-1], "RUNNING")
    cluster.out("scancel", first)
    kube.add_pod("other", nodeName="n2", **OTHER)
    wait_until(lambda: bridge.node("n2")["other_pods"], "the other pod is subtracted")
    cluster.wait_state(cluster.submit("-p", "high", "-c3", *SLEEPER), "RUNNING")
    assert [cluster.field(job, "%t") for job in victims] == ["PD"] * 3


def test_a_namespace_queues_under_its_account_and_limits(kube, share):
    kube.add_node("n2")
    for name in "vision", "stranger":
        kube.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    lines = "Nodes=n2 Side=hybrid\nNamespace=vision User=alice\n"
    lines += "Namespace=default User=bob Account=no"
    cluster, bridge = share(lines, conf=ACCOUNTING + "AccountingStorageEnforce=limits")
    cluster.out("sacctmgr", "-i", "add", "account", "vision", "GrpTRES=cpu=2")
    cluster.out("sacctmgr", "-i", "add", "user", "alice", "account=vision")
    kube.add_pod("first", cpu="2", namespace="vision")
    kube.wait_bound("first", "vision")
    kube.add_pod("second", namespace="vision")
    job = bridge.job("second")
    wait_reason(cluster, job, "AssocGrpCpuLimit")
    assert cluster.field(job, "%u %a") == "alice vision"
    kube.wait_told("second", "(over limit)", "vision")
    for words in ["update", f"job={job}", "MinMemoryNode=1"], ["suspend", bridge.job("first")]:
        assert cluster.run("scontrol", *words, user="alice").returncode
    assert cluster.run("srun", f"--jobid={bridge.job('first')}", "true", user="alice").returncode
    shares = ["sshare", "-n", "-A", "vision", "-o", "RawUsage"]
    wait_until(lambda: int(cluster.out(*shares).split()[0]), "the account is charged")
    kube.finish("first", "vision")
    kube.wait_bound("second", "vision")
    past = ["sacct", "-nP", "-a", "-j", bridge.job("first"), "-o", "JobName,Account,State"]
    wait_until(lambda: cluster.out(*past) == "first|vision|COMPLETED", "accounting has it")

    kube.add_pod("unlisted", namespace="stranger")
    kube.wait_told("unlisted", "no line for the namespace stranger", "stranger")
    kube.add_pod("unknown")
    kube.wait_told("unknown", "Crane refuses its job: its owner is in no account named no")


def test_what_a_pod_asks_for_is_honoured_or_named(kube, share):
    kube.add_node("n2", labels={"disk": "slow"})
    kube.add_node("n3.example.org", labels={"disk": "fast", "rack": "7"})
    kube.add_node("n4", taints=[{"key": "special", "effect": "NoSchedule"}])
    cluster, bridge = share("Nodes=n[2-4] Side=hybrid")
    term = {"matchExpressions": [{"key": "rack", "operator": "Gt", "values": ["5"]}]}
    itself = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n4"]}]}
    on_n4 = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [itself]}}}
    apart = [{"topologyKey": "rack", "labelSelector": {}}]
    start = {"name": "start", "image": "x", "resources": {"requests": {"cpu": "2500m"}}}
    kube.add_pod("selects", nodeSelector={"disk": "fast"})
    kube.add_pod("affine", affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}})
    kube.add_pod("tolerant", affinity=on_n4, tolerations=[{"key": "special", "operator": "Exists"}])
    kube.add_pod("large", initContainers=[start], labels={"crane/time-limit": "1h30m"})
    kube.add_pod("intolerant", affinity=on_n4)
    kube.add_pod("apart", affinity={"podAntiAffinity": {REQUIRED: apart}})
    kube.add_pod("device", requests={"example.org/dongle": "1"})
    kube.add_pod("huge", cpu="5")
    kube.add_pod("typo", labels={"crane/partiton": "batch"})
    kube.add_pod("lost", labels={"crane/partition": "nowhere"})
    kube.add_pod("gated", schedulingGates=[{"name": "later"}])
    wish = {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "ScheduleAnyway"}
    kube.add_pod("wishful", topologySpreadConstraints=[wish])

    placed = [kube.wait_bound(name) for name in ("selects", "affine", "tolerant", "large")]
    assert placed == ["n3.example.org", "n3.example.org", "n4", "n2"]
    assert cluster.field(bridge.job("large"), "%C %l") == "3 1:30:00"
    kube.wait_told("intolerant", "2 outside its nodeAffinity, 1 with a taint")
    kube.wait_told("apart", f"does not support affinity.podAntiAffinity.{REQUIRED}")
    kube.wait_told("device", "no line for the resource example.org/dongle")
    kube.wait_told("huge", "2 short of cpu")
    kube.wait_told("typo", "does not know crane/partiton")
    kube.wait_told("lost", "there is no partition nowhere")
    assert "short of cpu" in kube.wait_event("huge", "FailedScheduling")
    assert "topologySpreadConstraints" in kube.wait_event("wishful", "NotHeeded")
    assert not bridge.jobs("gated")
    kube.must("PATCH", "/api/v1/namespaces/default/pods/gated", {"spec": {"schedulingGates": None}})
    kube.wait_bound("gated")
    kube.change_node("n4", spec={"taints": None})
    assert kube.wait_bound("intolerant") == "n4"
    wait_until(lambda: kube.taints("n4") == {"crane/side": "hybrid"}, "the taint is back")


def test_a_queued_pod_follows_changes_of_the_nodes(kube, share):
    kube.add_node("n2")
    kube.add_node("n3", pods="1")
    kube.change_node("n3", spec={"unschedulable": True})
    cluster, bridge = share("Nodes=n[2-3] Side=hybrid")
    cluster.wait_state(cluster.submit("-w", "n2", "-c4", *SLEEPER), "RUNNING")
    for name in "ab":
        kube.add_pod(name)
        kube.wait_told(name, "waits as")
    kube.change_node("n3", spec={"unschedulable": False})
    winner = wait_until(lambda: [name for name in "ab" if kube.node_of(name)])[0]
    loser = "ab".replace(winner, "")
    wait_until(lambda: cluster.field(bridge.job(loser), "%t") == "PD", "it waits for room")
    assert not kube.node_of(loser)
    kube.finish(winner)
    assert kube.wait_bound(loser) == "n3"


def test_a_pod_goes_with_its_waiting_job_and_its_node(kube, share):
    kube.add_node("n2")
    cluster, bridge = share("Nodes=n2 Side=hybrid")
    for name in "running", "cancelled", "deleted":
        kube.add_pod(name, cpu="4")
        bridge.job(name)
    cluster.out("scancel", bridge.job("cancelled"))
    wait_until(lambda: not kube.pod("cancelled"), "the pod is gone")
    kube.remove("deleted")
    cluster.wait_state(bridge.job("deleted"), "CANCELLED")
    kube.wait_bound("running")
    cluster.out("scontrol", "update", "node=n2", "state=down", "reason=test")
    cluster.wait_state(bridge.job("running"), "NODE_FAIL")
    wait_until(lambda: kube.is_leaving("running"), "the pod is evicted")
    wait_until(lambda: bridge.node("n2")["other_pods"] == 1, "it is subtracted until it has gone")


def test_other_pods_and_the_kubelets_reserve_are_subtracted(kube, share):
    kube.add_node("n2", cpus="3500m", **{"nvidia.com/gpu": "2"})
    nodes = "NodeName=n2 CPUs=4 RealMemory=4000 Gres=widget:2"
    lines = "Nodes=n2 Side=hybrid\nResource=nvidia.com/gpu Gres=widget"
    cluster, bridge = share(lines, nodes=nodes, conf="GresTypes=widget")
    device = {"nvidia.com/gpu": "1"}
    kube.add_pod("agent", cpu="300m", owner="DaemonSet", nodeName="n2", **OTHER)
    kube.add_pod("other", requests={"memory": "950Mi", **device}, nodeName="n2", **OTHER)
    wait_until(lambda: used(cluster, "n2") == ["2/2/0/4", "1000"], "both are subtracted")
    whole = cluster.submit("--exclusive", "--mem=0", *SLEEPER)
    cluster.wait_state(whole, "RUNNING")
    assert cluster.field(whole, "%C") == "2" and used(cluster, "n2") == ["4/0/0/4", "4000"]
    cluster.out("scancel", whole)
    kube.add_pod("own", requests=device)
    kube.wait_told("own", "(resources)")
    kube.remove("other")
    kube.wait_bound("own")
    assert "widget:1" in cluster.field(bridge.job("own"), "%b")
    table = cluster.out("crane", "kube", "status", user="alice").splitlines()
    assert table[-1].split() == ["n2", "hybrid", "1", "0", "2/4", "100/4000"]
