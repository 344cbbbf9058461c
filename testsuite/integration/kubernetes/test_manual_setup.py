"""The manual's commands, with kubectl and Kubernetes's own controllers."""

import re

import pytest

from harness import SOURCE, wait_until
from stage import PROGRAMS

JOB = """
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  completions: 2
  parallelism: 2
  template:
    metadata:
      labels: {crane/pod-group: train, crane/pod-group-size: "2", crane/time-limit: 12h}
    spec:
      schedulerName: crane
      restartPolicy: Never
      hostNetwork: true
      containers: [{name: main, image: "IMAGE", command: ["true"]}]
"""


@pytest.fixture
def controllers(kube):
    kube.start("kube-controller-manager", f"--kubeconfig={kube.kubeconfig}", "--secure-port=0",
               "--leader-elect=false", "--controllers=job,serviceaccount-token",
               "--service-account-private-key-file=tokens.key", "--root-ca-file=ca.crt")
    yield
    kube.kill("kube-controller-manager")


def test_the_manuals_commands_lead_to_a_jobs_pods_running(kube, share, controllers):
    access = "CAFile=kubernetes-ca.crt\nTokenFile=kubernetes.token"
    cluster, bridge = share("Nodes=n1 Side=hybrid", access, start=False)
    cluster.env |= {"KUBECONFIG": kube.kubeconfig, "PATH": f"{PROGRAMS}:{cluster.env['PATH']}"}
    manual = (SOURCE / "doc/kubernetes.md").read_text()
    commands = re.search(r"(?s)    kubectl apply .*?\n\n", manual)[0].replace("-o slurm", "")
    commands = commands.replace("/usr/share/crane", f"{SOURCE}/contribs")
    secret = "/api/v1/namespaces/kube-system/secrets/cranekube"
    wait_until(lambda: kube.must("GET", secret).get("data"), "the token is made", 300)
    cluster.out("bash", "-ec", commands.replace("/etc/slurm", str(cluster.dir)), timeout=300)
    bridge.start()

    cluster.out("kubectl", "apply", "-f", "-", input=JOB.replace("IMAGE", kube.image))
    cluster.out("kubectl", "wait", "--for=condition=Complete", "job/train", "--timeout=300s",
                timeout=330)
    cluster.wait_state(bridge.job("train"), "COMPLETED")
    assert cluster.field(bridge.job("train"), "%C %l") == "2 12:00:00"
