"""A cluster with cranescow, which grpcurl calls as the portal would."""

import json
import re
import shutil
import signal

import ports
from harness import SOURCE, Cluster, wait_until
from network import end_process

GRPCURL = SOURCE / "build-grpcurl" / "bin" / "grpcurl"  # which the suite installs
SCHEMA = SOURCE / "contribs" / "scow" / "schema"
PACKAGE = "scow.scheduler_adapter"
SERVICES = {
    method: service
    for path in SCHEMA.glob("*.proto")
    for service, body in re.findall(r"^service (\w+) {(.*?)^}", path.read_text(), re.M | re.S)
    for method in re.findall(r"rpc (\w+)", body)
}
CODES = {
    2: "UNKNOWN",
    3: "INVALID_ARGUMENT",
    5: "NOT_FOUND",
    6: "ALREADY_EXISTS",
    7: "PERMISSION_DENIED",
    8: "RESOURCE_EXHAUSTED",
    9: "FAILED_PRECONDITION",
    12: "UNIMPLEMENTED",
    14: "UNAVAILABLE",
}

CONF = """\
SlurmUser=erin
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageEnforce=limits,qos
PrivateData=jobs
"""
NODES = """\
NodeName=n1 CPUs=4 RealMemory=4000
NodeName=n2 CPUs=4 RealMemory=4400 MemSpecLimit=400 Gres=gpu:2"""
PARTITIONS = """\
PartitionName=batch Nodes=ALL Default=YES
PartitionName=gpu Nodes=n2 AllowGroups=physics
PartitionName=closed Nodes=n1 AllowAccounts=nobody
PartitionName=secret Nodes=n1 Hidden=YES State=DOWN"""


class Site(Cluster):
    def __init__(self, conf=CONF, listen="127.0.0.1", own=""):
        self.port = ports.reserve() + ports.OFFSET
        self.address = f"{listen}:{self.port}"
        own = f"ScowListen={self.address}\n{own}" if listen else own
        super().__init__(conf, NODES, PARTITIONS, {"crane.conf": own})
        shutil.copytree(SCHEMA, self.dir / "schema")  # other users cannot reach the checkout
        self.grpcurl = GRPCURL
        self.adapter = ["cranescow", "-f", self.conf, "--dir", self.state]

    def start(self):
        self.up()
        self.out(*self.adapter)
        return self

    def share_grpcurl(self):
        self.grpcurl = shutil.copy(GRPCURL, self.dir)

    def command(self, method, address=None):
        files = [word for path in SCHEMA.glob("*.proto") for word in ("-proto", path.name)]
        options = ["-plaintext", "-format-error", "-import-path", self.dir / "schema", "-d", "@"]
        target = f"{PACKAGE}.{SERVICES[method]}/{method}"
        return [self.grpcurl, *options, *files, address or self.address, target]

    def ask(self, method, request, place=None, address=None, user=None):
        """Whether the call succeeded, and its reply or its google.rpc.Status."""
        command = self.command(method, address)
        done = (place or self).run(*command, input=json.dumps(request), user=user)
        assert (done.stdout or done.stderr).startswith("{"), done.stderr
        return done.returncode == 0, json.loads(done.stdout or done.stderr)

    def call(self, method, **request):
        succeeded, reply = self.ask(method, request)
        assert succeeded, reply
        return reply

    def refusal(self, method, **request):
        return describe(*self.ask(method, request))

    def jobs(self, *fields, **filter):
        return self.call("GetJobs", fields=fields, filter=filter).get("jobs", [])

    def wait_job(self, job, state):
        return wait_until(lambda: self.jobs(jobId=job, states=[state]), f"{job} is {state}")[0]

    def close(self):
        try:
            for pid, name in self.programs().items():
                if name == "cranescow":
                    end_process(pid, signal.SIGTERM)  # an orderly end, for LeakSanitizer
        finally:
            super().close()

    def print_logs(self):
        super().print_logs()
        for log in self.state.glob("cranescow.log"):
            print(log.read_text())


def describe(succeeded, status):
    """A failure as "CODE REASON: message"."""
    assert not succeeded, status
    (info,) = status["details"]
    assert info["@type"] == "type.googleapis.com/google.rpc.ErrorInfo"
    assert info["metadata"] == {"reason": status["message"]}
    return f"{CODES[status['code']]} {info['reason']}: {status['message']}"
