"""What the tests of containers share: a runtime, its registries, and clusters that use them."""

import base64
import json
import os
import uuid
from pathlib import Path

from containerd import Registry, Runtime
from harness import Cluster, wait_until

LOGIN = base64.b64encode(b"alice:secret").decode()
USERS = "alice:$2b$04$48FZFbbSvxxABCdseWAPm.jJhuSGdHWqiDvuCydH/GUjpslu9lHDa\n"
CONFINED = "ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup\n"
LIMITS = "ConstrainRAMSpace=yes\nConstrainSwapSpace=yes\nConstrainDevices=yes\n"
WAIT = "until [ -e go ]; do sleep 0.1; done"
# With these, the machine's own programs run in an image of busybox.
SYSTEM_DIRS = ("/usr", "/lib", "/lib64", "/etc/alternatives", "/etc/openmpi")
SYSTEM = ",".join(f"{path}:{path}:ro+nofail" for path in SYSTEM_DIRS)


class Depot:
    def __init__(self, directory):
        self.dir = directory
        self.registry = Registry(Path("/run/registry"))
        self.private = Registry(Path("/run/private"), 5001, USERS, f"Basic {LOGIN}")
        self.runtime = Runtime(Path("/run/runtime"), self.registry, directory / "socket")
        self.image = self.registry.push(
            "base",
            files={"etc/flavour": "plain\n"},
            Env=["PATH=/bin", "COLOUR=blue"],
            Cmd=["echo", "its own command"],
        )

    def close(self):
        self.runtime.kill()
        self.registry.close()
        self.private.close()


class Site(Cluster):
    """Two nodes with limits, of which n1 has two GPUs. Commands are alice's unless they say."""

    def __init__(self, depot, own="", conf=""):
        self.depot, self.image = depot, depot.image
        nodes = "NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:2\nNodeName=n2 CPUs=4 RealMemory=4000"
        conf = f"ClusterName=c{uuid.uuid4().hex[:8]}\nGresTypes=gpu\n{CONFINED}{conf}"
        super().__init__()
        for index, minor in enumerate((7, 8)):
            os.mknod(self.dir / f"gpu{index}", 0o20000, os.makedev(1, minor))
            (self.dir / f"gpu{index}").chmod(0o666)
        files = {
            "cgroup.conf": LIMITS,
            "gres.conf": f"NodeName=n1 Name=gpu File={self.dir}/gpu[0-1]\n",
            "crane.conf": f"ContainerRuntime={depot.runtime.socket}\n{own}",
        }
        self.configure(conf, nodes, files=files)
        self.inside = [f"--container-image={self.image}", f"--container-mounts={self.work}"]

    def popen(self, *command, user="alice", **options):
        return super().popen(*command, user=user, **options)

    def crane(self, verb):
        return self.run("crane", verb, "--conf", self.conf, "--dir", self.state, user=None)

    def sh(self, script, *options, **more):
        """Runs a script under srun in a container that has the working directory."""
        return self.run("srun", *self.inside, *options, "sh", "-c", script, **more)

    def said(self, script, *options, **more):
        done = self.sh(script, *options, **more)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def batch(self, script, *options, **more):
        return self.submit(
            *self.inside, "-o", "out", "-e", "errors", *options, "--wrap", script, **more
        )

    def homes(self):
        return list(self.state.glob("nodes/*/pods/*"))

    def wait_clear(self):
        self.wait_empty()
        wait_until(lambda: not self.homes(), "no pod is noted in a spool")
        assert self.depot.runtime.containers() == []

    def define_network(self, name, config):
        (self.dir / "networks").mkdir(exist_ok=True)
        (self.dir / "networks" / f"{name}.conf").write_text(json.dumps(config))
