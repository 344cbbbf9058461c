"""Restarts, credentials, and what the manifest allows. They come last, since the kubelet and the
scheduler are slow to find a server that has restarted."""

import signal

import pytest

from harness import wait_until
from stage import pod_path


@pytest.mark.essential
def test_the_api_server_restarts_and_nothing_is_lost(kube, share):
    kube.add_node("n2")
    cluster, bridge = share("Nodes=n2 Side=hybrid\nPageSize=2")
    blocker = cluster.submit("-w", "n2", "--wrap", "sleep 600")
    cluster.wait_state(blocker, "RUNNING")
    for name in "stays", "ends", "vanishes", "starts":
        kube.add_pod(name)
        bridge.job(name)
    kube.wait_told("starts", "waits as")

    kube.kill("kube-apiserver")
    wait_until(lambda: "cannot follow" in (bridge.status()["problem"] or ""), "it is noticed")
    cluster.out("scancel", blocker)
    cluster.wait_state(bridge.job("starts"), "RUNNING")
    bridge.process.send_signal(signal.SIGSTOP)
    kube.advance_store()
    kube.start_server()
    kube.finish("ends")
    kube.remove("vanishes")
    kube.add_pod("arrives")
    bridge.process.send_signal(signal.SIGCONT)

    assert kube.wait_bound("starts") == kube.wait_bound("arrives") == "n2"
    wanted = "arrives RUNNING,ends COMPLETED,starts RUNNING,stays RUNNING,vanishes CANCELLED"
    listing = ["squeue", "-h", "-t", "all", "-A", "default", "-S", "j", "-o", "%j %T"]
    wait_until(lambda: cluster.out(*listing).splitlines() == wanted.split(","), wanted)
    assert "the pods must be listed again" in (cluster.dir / "cranekube.log").read_text()


def test_each_pod_has_one_job_whichever_daemon_is_killed(kube, share):
    kube.add_node("n2", cpus=100)
    cluster, bridge = share("Nodes=n2 Side=hybrid", nodes="NodeName=n2 CPUs=100 RealMemory=9000")
    names = [f"p{number:02}" for number in range(60)]
    for number, name in enumerate(names):
        kube.add_pod(name)
        if number % 20 == 5:
            bridge.stop(signal.SIGKILL)
        elif number % 20 == 10:
            bridge.start()
            bridge.job(name)
        elif number % 20 == 15:
            cluster.restart()
    for name in names:
        kube.wait_bound(name)
    listing = ["squeue", "-h", "-S", "j", "-o", "%j %i"]
    wait_until(lambda: cluster.out(*listing).split()[::2] == names, "each has one job")
    jobs = [kube.pod(name)["metadata"]["annotations"]["crane/job"] for name in names]
    assert cluster.out(*listing).split()[1::2] == jobs

    bridge.stop(signal.SIGKILL)
    cluster.out("scancel", jobs[0])
    kube.finish(names[1])
    bridge.start()
    wait_until(lambda: kube.is_leaving(names[0]), "the pod is evicted")
    cluster.wait_state(jobs[1], "COMPLETED")
    assert not any(map(kube.is_leaving, names[2:]))


def test_a_half_bound_gang_is_not_completed_once_a_pod_is_leaving(kube, share):
    kube.add_node("n2")
    cluster, bridge = share("Nodes=n2 Side=hybrid")
    blocker = cluster.submit("-w", "n2", "-c4", "--wrap", "sleep 600")
    cluster.wait_state(blocker, "RUNNING")
    for name in "ab":
        kube.add_pod(name, labels={"crane/pod-group": "gang", "crane/pod-group-size": "2"})
    job = bridge.job("gang")
    bridge.stop(signal.SIGKILL)
    cluster.out("scancel", blocker)
    cluster.wait_state(job, "RUNNING")
    kube.post(pod_path("a") + "/binding", {"metadata": {"name": "a"}, "target": {"name": "n2"}})
    kube.must("DELETE", pod_path("a"))
    bridge.start()
    assert "not all of its pods" in kube.wait_event("b", "FailedScheduling")
    kube.remove("a")
    cluster.wait_state(job, "CANCELLED")
    assert not kube.node_of("b")


def test_a_job_that_a_filter_and_its_owner_have_changed_keeps_its_pod(kube, share):
    kube.add_node("n2")
    rules = 'function slurm_job_submit(job) job.comment = "filtered" return 0 end\n'
    rules += "function slurm_job_modify() return 0 end\n"
    cluster, bridge = share("Nodes=n2 Side=hybrid\nNamespace=default User=alice",
                            conf="JobSubmitPlugins=lua", files={"job_submit.lua": rules})
    blocker = cluster.submit("-w", "n2", "-c4", "--wrap", "sleep 600")
    cluster.wait_state(blocker, "RUNNING")
    kube.add_pod("changed")
    job = bridge.job("changed")
    cluster.out("scontrol", "update", f"job={job}", "name=renamed", user="alice")
    bridge.stop(signal.SIGKILL)
    cluster.restart()
    bridge.start()
    cluster.out("scancel", blocker)
    kube.wait_bound("changed")
    assert kube.pod("changed")["metadata"]["annotations"]["crane/job"] == job
    assert cluster.field(job, "%j %k") == "renamed filtered"


def test_a_second_daemon_ends_the_first(kube, share):
    cluster, bridge = share("Nodes=n2 Side=crane")
    with cluster.popen("cranekube", "-D", "--dir", cluster.dir / "elsewhere") as second:
        assert bridge.process.wait() == 3
        second.terminate()


def test_a_client_certificate_serves_and_a_strange_server_does_not(kube, share):
    kube.add_node("n2")
    kube.make_certificate("cranekube")
    kube.make_certificate("other-ca")
    own = f"Certificate={kube.dir}/cranekube.crt\nPrivateKey={kube.dir}/cranekube.key"
    cluster, bridge = share("Nodes=n2 Side=hybrid", f"CAFile={kube.dir}/ca.crt\n{own}")
    kube.add_pod("trusted")
    kube.wait_bound("trusted")
    bridge.stop()
    bridge.conf.write_text(bridge.conf.read_text().replace("/ca.crt", "/other-ca.crt"))
    bridge.start()
    wait_until(lambda: "certificate" in (bridge.status()["problem"] or ""), "it is refused")


def test_a_renewed_token_is_taken_up(kube, share):
    kube.add_node("n2")
    access = f"CAFile={kube.dir}/ca.crt\nTokenFile=work/token"
    cluster, bridge = share("Nodes=n2 Side=hybrid", access, start=False)
    cluster.write("token", "expired\n", 0o600)
    bridge.start()
    wait_until(lambda: "Unauthorized" in (bridge.status()["problem"] or ""), "it is refused")
    cluster.write("token", (kube.dir / "token").read_text(), 0o600)
    bridge.wait_sides(n2="hybrid")


def test_the_manifest_allows_little(kube):
    token = (kube.dir / "token").read_text().strip()
    assert kube.call("GET", "/api/v1/pods", token=token)[0] == 200
    for method, path in [
        ("GET", "/api/v1/secrets"),
        ("POST", pod_path("")),
        ("PATCH", pod_path("any")),
        ("DELETE", "/api/v1/nodes/none"),
    ]:
        assert kube.call(method, path, {"metadata": {}}, token)[0] == 403


@pytest.mark.parametrize(
    "lines, message",
    [
        ("Server=http://127.0.0.1:6443", "it needs Server=https://"),
        ("Nodes=n1", "Nodes needs Side="),
        ("Nodes=n[1-2] Side=crane\nNodes=n2 Side=hybrid", "node n2 is named twice"),
        ("Namespace=a User=no-such-user", "there is no user no-such-user"),
        ("Certificate=own.crt", "Certificate and PrivateKey go together"),
        ("Balanse=YES", "Balanse"),
        ("TokenFile=slurm.conf", "slurm.conf"),
    ],
)
def test_a_bad_setting_is_named(share, lines, message):
    cluster, _ = share(lines, start=False, nodes="NodeName=n1")
    done = cluster.run("cranekube")
    assert done.returncode == 1 and message in done.stderr
