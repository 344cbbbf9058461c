"""Kubernetes's own programs, and cranekube between them and a Crane cluster. They belong in the
namespaces of containerd.py. The node n1 has a real kubelet; others are only Node objects."""

import base64
import contextlib
import http.client
import json
import os
import signal
import ssl
import subprocess
import threading
from pathlib import Path

import yaml

import containerd
from harness import ME, SOURCE, wait_until

PROGRAMS = SOURCE / "build-kubernetes" / "bin"
SERVER = "https://127.0.0.1:6443"
ETCD = "http://127.0.0.1:2379"
ADMIN = "administrator"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
PLACES = {
    "ServiceAccount": "/api/v1/namespaces/kube-system/serviceaccounts",
    "Secret": "/api/v1/namespaces/kube-system/secrets",
    "ClusterRole": f"{RBAC}/clusterroles",
    "ClusterRoleBinding": f"{RBAC}/clusterrolebindings",
}
# The kubelet insists on these, so it is shown files that say them. The machine keeps its own.
SYSCTLS = {"vm/overcommit_memory": 1, "vm/panic_on_oom": 0, "kernel/panic": 10}
SYSCTLS |= {"kernel/panic_on_oops": 1, "kernel/keys/root_maxkeys": 1000000}
SYSCTLS |= {"kernel/keys/root_maxbytes": 25000000}
START_S = 600


class Kubernetes:
    def __init__(self, directory):
        assert containerd.MARK in os.environ, "run this under containerd.py"
        self.dir = directory
        self.processes = {}
        self.image = "simulated"
        self._local = threading.local()
        self.make_certificate("ca")
        self.make_certificate("server", "-addext", "subjectAltName=IP:127.0.0.1")
        subprocess.run(["openssl", "genrsa", "-out", directory / "tokens.key"], check=True)
        users = f"{ADMIN},admin,0,system:masters\nscheduler,system:kube-scheduler,1\n"
        (directory / "tokens").write_text(users)
        self.kubeconfig = self.write_kubeconfig(ADMIN)
        self.start("etcd", f"--data-dir={directory}/etcd", f"--listen-client-urls={ETCD}",
                   f"--advertise-client-urls={ETCD}", "--listen-peer-urls=http://127.0.0.1:2380")
        self.start_server()
        wait_until(lambda: self.call("GET", "/api/v1/namespaces/kube-system")[0] == 200)
        for part in yaml.safe_load_all((SOURCE / "contribs/kubernetes/rbac.yaml").read_text()):
            self.post(PLACES[part["kind"]], part)
        asked = {"spec": {"expirationSeconds": 86400}}
        made = self.post(f"{PLACES['ServiceAccount']}/cranekube/token", asked)
        (directory / "token").write_text(made["status"]["token"] + "\r\n")
        (directory / "token").chmod(0o600)

    def make_certificate(self, name, *options):
        signer = ["-CA", "ca.crt", "-CAkey", "ca.key"] if not name.endswith("ca") else []
        words = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split()
        words += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run([*words, *signer, *options], cwd=self.dir, check=True, capture_output=True)

    def write_json(self, name, content):
        (self.dir / name).write_text(json.dumps(content))
        return self.dir / name

    def write_kubeconfig(self, token):
        cluster = {"server": SERVER, "certificate-authority": f"{self.dir}/ca.crt"}
        return self.write_json(f"{token}.kubeconfig", {
            "clusters": [{"name": "x", "cluster": cluster}],
            "users": [{"name": "x", "user": {"token": token}}],
            "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
            "current-context": "x",
        })

    def start(self, name, *arguments):
        program = PROGRAMS / name if name.startswith("kube") else name
        with open(self.dir / f"{name}.log", "a") as log:
            words = [program, *arguments]
            self.processes[name] = subprocess.Popen(words, stdout=log, stderr=log, cwd=self.dir)

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def close(self):
        for name in list(self.processes):
            self.kill(name)

    def start_server(self):
        self.start(
            "kube-apiserver", f"--etcd-servers={ETCD}", "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
            "--tls-cert-file=server.crt", "--tls-private-key-file=server.key",
            "--client-ca-file=ca.crt", "--token-auth-file=tokens", "--authorization-mode=RBAC",
            "--service-account-key-file=tokens.key", f"--service-account-issuer={SERVER}",
            "--service-account-signing-key-file=tokens.key", "--enable-priority-and-fairness=false",
            "--service-cluster-ip-range=10.96.0.0/24",
            # These two leave work for the controller manager.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )

        def is_ready():
            assert self.processes["kube-apiserver"].poll() is None
            with contextlib.suppress(OSError):
                return self.call("GET", "/readyz")[0] == 200

        wait_until(is_ready, "the API server is ready", START_S)

    def start_scheduler(self):
        """Without the 50 requests a second to which it keeps by default."""
        kubeconfig = str(self.write_kubeconfig("scheduler"))
        connection = {"kubeconfig": kubeconfig, "qps": 100000, "burst": 100000}
        conf = self.write_json("scheduler.json", {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": connection,
            "leaderElection": {"leaderElect": False},
        })
        self.start("kube-scheduler", f"--config={conf}", "--secure-port=0")

    def start_kubelet(self):
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/var/lib"], check=True)
        for name, value in SYSCTLS.items():
            copy = self.write_json(name.replace("/", "."), value)
            subprocess.run(["mount", "--bind", "-o", "ro", copy, f"/proc/sys/{name}"], check=True)
        registry = containerd.Registry(self.dir / "registry")
        self.image = registry.push("busybox")
        (self.dir / "runtime" / "cni").mkdir(parents=True)
        network = {"cniVersion": "1.0.0", "name": "unused", "plugins": [{"type": "loopback"}]}
        self.write_json("runtime/cni/unused.conflist", network)
        runtime = containerd.Runtime(self.dir / "runtime", registry)
        conf = self.write_json("kubelet.json", {
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix://{runtime.socket}", "cgroupDriver": "cgroupfs",
            "address": "127.0.0.1", "enableServer": False, "healthzPort": 0, "oomScoreAdj": 0,
            "resolvConf": "", "makeIPTablesUtilChains": False, "protectKernelDefaults": True,
            "failSwapOn": False, "volumePluginDir": "/var/lib/volumes",
            "evictionHard": {"memory.available": "1Mi"}, "imageGCHighThresholdPercent": 100,
            "authentication": {"webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
        })
        self.start("kubelet", f"--config={conf}", f"--kubeconfig={self.kubeconfig}",
                   "--hostname-override=n1")

        def is_ready():
            assert self.processes["kubelet"].poll() is None, (self.dir / "kubelet.log").read_text()
            status = self.call("GET", "/api/v1/nodes/n1")[1].get("status")
            return isinstance(status, dict) and condition(status, "Ready").get("status") == "True"

        wait_until(is_ready, "the kubelet is ready", START_S)

    def advance_store(self):
        """Moves etcd's revision on, so that a server that then starts has no older version."""
        entry = json.dumps({"key": base64.b64encode(b"other").decode()})
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", 2379)) as store:
            store.request("POST", "/v3/kv/put", entry)
            assert store.getresponse().status == 200

    def connect(self):
        trust = ssl.create_default_context(cafile=self.dir / "ca.crt")
        return http.client.HTTPSConnection("127.0.0.1", 6443, context=trust, timeout=START_S)

    def call(self, method, path, body=None, token=ADMIN):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {token}", "Content-Type": f"application/{kind}"}
        server = self.processes["kube-apiserver"]
        if getattr(self._local, "server", None) is not server:
            self._local.connection = self.connect()
        self._local.server = None  # until this call has succeeded
        self._local.connection.request(method, path, body and json.dumps(body), headers)
        answer = self._local.connection.getresponse()
        text = answer.read()
        self._local.server = server
        return answer.status, json.loads(text) if text.startswith(b"{") else {}

    def must(self, method, path, body=None):
        status, answer = self.call(method, path, body)
        assert status < 300, answer
        return answer

    def post(self, path, body):
        return self.must("POST", path, body)

    def add_node(self, name, cpus=4, labels=None, taints=(), **more):
        room = {"cpu": str(cpus), "memory": "1Ti", "pods": "110", **more}
        status = {"capacity": room, "conditions": [{"type": "Ready", "status": "True"}]}
        node = {"metadata": {"name": name, "labels": labels}, "spec": {"taints": list(taints)}}
        self.post("/api/v1/nodes", node | {"status": status})

    def change_node(self, name, **parts):
        self.must("PATCH", f"/api/v1/nodes/{name}", parts)

    def taints(self, name):
        taints = self.must("GET", f"/api/v1/nodes/{name}")["spec"].get("taints", [])
        return {taint["key"]: taint.get("value", "") for taint in taints}

    def add_pod(self, name, script="sleep 600", cpu="1", requests=None, namespace="default",
                labels=None, owner=None, work=None, **more):
        """The script runs in `work`, a directory of this machine."""
        asked = {"cpu": cpu, "memory": "50Mi", **(requests or {})}
        limits = {key: value for key, value in asked.items() if "/" in key}
        command = ["sh", "-c", f"trap 'exit 143' TERM; ({script}) & wait $!"]
        container = {"name": "main", "image": self.image, "command": command}
        container["resources"] = {"requests": asked, "limits": limits}
        spec = {"schedulerName": "crane", "restartPolicy": "Never", "hostNetwork": True}
        spec |= {"terminationGracePeriodSeconds": 1, "containers": [container]}
        if work:
            spec["volumes"] = [{"name": "work", "hostPath": {"path": str(work)}}]
            container["volumeMounts"] = [{"name": "work", "mountPath": "/work"}]
            container["workingDir"] = "/work"
        metadata = {"name": name, "labels": labels}
        if owner:
            reference = {"apiVersion": "apps/v1", "kind": owner, "name": "owner", "uid": "owner"}
            metadata["ownerReferences"] = [reference | {"controller": True}]
            spec["restartPolicy"] = "Always"
        self.post(pod_path("", namespace), {"metadata": metadata, "spec": spec | more})

    def pod(self, name, namespace="default"):
        """It is empty if there is none."""
        status, pod = self.call("GET", pod_path(name, namespace))
        assert status in (200, 404), pod
        return pod if status == 200 else {}

    def node_of(self, name, namespace="default"):
        return self.pod(name, namespace)["spec"].get("nodeName")

    def wait_bound(self, name, namespace="default"):
        return wait_until(lambda: self.node_of(name, namespace), f"{name} is bound")

    def wait_phase(self, name, phase):
        wait_until(lambda: self.pod(name)["status"]["phase"] == phase, f"{name} is {phase}", 300)

    def wait_told(self, name, words, namespace="default"):
        """Waits until the condition PodScheduled has these words."""
        def told():
            return condition(self.pod(name, namespace)["status"], "PodScheduled").get("message", "")

        try:
            wait_until(lambda: words in told(), f"{name} is told {words}")
        except AssertionError as failure:
            raise AssertionError(f"{failure}; it is told: {told()}") from None

    def wait_event(self, name, reason):
        path = f"/api/v1/events?fieldSelector=involvedObject.name={name},reason={reason}"
        return wait_until(lambda: self.must("GET", path)["items"], reason)[0]["message"]

    def is_leaving(self, name):
        return "deletionTimestamp" in self.pod(name).get("metadata", ["deletionTimestamp"])

    def remove(self, name, namespace="default"):
        """At once, as a simulated node's kubelet would."""
        self.must("DELETE", pod_path(name, namespace) + "?gracePeriodSeconds=0")

    def set_phase(self, name, phase, namespace="default"):
        self.must("PATCH", pod_path(name, namespace) + "/status", {"status": {"phase": phase}})

    def finish(self, name, namespace="default"):
        self.set_phase(name, "Succeeded", namespace)

    def reset(self):
        for pod in self.must("GET", "/api/v1/pods")["items"]:
            grace = int(pod["spec"].get("nodeName") == "n1")
            path = pod_path(pod["metadata"]["name"], pod["metadata"]["namespace"])
            self.call("DELETE", f"{path}?gracePeriodSeconds={grace}")
        wait_until(lambda: not self.must("GET", "/api/v1/pods")["items"], "no pod is left", 300)
        self.must("DELETE", "/api/v1/nodes?fieldSelector=metadata.name!=n1")
        self.must("DELETE", "/api/v1/namespaces/default/events")
        self.call("PATCH", "/api/v1/nodes/n1", {"spec": {"taints": None}})


def pod_path(name, namespace="default"):
    return f"/api/v1/namespaces/{namespace}/pods/{name}".removesuffix("/")


def condition(status, kind):
    return next((each for each in status.get("conditions", []) if each["type"] == kind), {})


class Bridge:
    """cranekube for a cluster, under the shipped RBAC manifest."""

    def __init__(self, kubernetes, cluster, conf, access=None):
        self.cluster = cluster
        self.process = None
        access = access or f"CAFile={kubernetes.dir}/ca.crt\nTokenFile={kubernetes.dir}/token"
        usual = "" if "Namespace=" in conf else f"Namespace=DEFAULT User={ME}\n"
        self.conf = Path(cluster.dir / "kubernetes.conf")
        self.conf.write_text(f"Server={SERVER}\n{access}\n{usual}{conf}\n")

    def start(self):
        with open(self.cluster.dir / "cranekube.log", "a") as log:
            self.process = self.cluster.popen("cranekube", "-D", stdout=log, stderr=log)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait()

    def status(self):
        return json.loads(self.cluster.run("crane", "kube", "status", "--json").stdout)

    def node(self, name):
        return next((node for node in self.status()["nodes"] if node["name"] == name), {})

    def sides(self):
        nodes = self.status()["nodes"]
        return {node["name"]: "moving" if node["moving_to"] else node["side"] for node in nodes}

    def wait_sides(self, **wanted):
        wait_until(lambda: wanted.items() <= self.sides().items(), f"the sides are {wanted}")

    def wait_settled(self):
        wait_until(lambda: "moving" not in (self.sides().values() or ["moving"]), "no node moves")

    def jobs(self, name):
        """The ids of the jobs of a pod or group."""
        return self.cluster.out("squeue", "-h", "-t", "all", "-n", name, "-o", "%i").split()

    def job(self, name):
        return max(wait_until(lambda: self.jobs(name), f"{name} has a job"), key=int)
