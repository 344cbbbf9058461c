"""A real containerd and image registry, in namespaces that end with the process that made them.

    python3 containerd.py COMMAND...

runs the command as the first process of new PID, network, mount and cgroup namespaces, with its own
/run, /dev/shm and /var/log. Runtime() and Registry() belong only in there.
"""

import gzip
import hashlib
import io
import json
import os
import socket
import subprocess
import sys
import tarfile
import time
import urllib.request
import uuid
from pathlib import Path

MARK = "CRANE_TEST_NAMESPACES"
CGROUPS = Path("/sys/fs/cgroup")
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
CONTAINERD_CONF = """\
version = 2
root = "{dir}/root"
state = "/run/containerd-{name}"
[grpc]
address = "{socket}"
[plugins."io.containerd.internal.v1.opt"]
path = "{dir}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "{dir}/cni"
"""


def _await_socket(family, address, process):
    deadline = time.monotonic() + 120
    while True:
        with socket.socket(family) as probe:
            if probe.connect_ex(address) == 0:
                return
        assert process.poll() is None and time.monotonic() < deadline, f"{process.args} is not up"
        time.sleep(0.02)


def _hierarchies():
    """Each mounted tree of cgroups: its mount point, type, options, and this process's place."""
    own = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, point, kind, options = line.split()[:4]
        for _, names, path in own if kind.startswith("cgroup") else []:
            if names.split(",")[0] in options.split(",") if kind == "cgroup" else not names:
                yield point, kind, names or "rw", Path(point + path)


def _remove_cgroup(place):
    for _ in range(600):
        try:
            for each in sorted(place.glob("**/"), reverse=True):
                each.rmdir()
            return
        except OSError:
            time.sleep(0.1)


def run_apart(command):
    """Returns the command's exit status. Its cgroups are below this process's, and are removed."""
    trees = list(_hierarchies())
    name = f"test-{uuid.uuid4().hex}"
    places = [home / name for *_, home in trees]
    inside = ["ip link set lo up", "mount -t tmpfs -o mode=755 tmpfs /run"]
    inside += ["mount -t tmpfs tmpfs /var/log", "mount -t tmpfs tmpfs /dev/shm"]
    inside += [f"umount {at} && mount -t {kind} -o {how} none {at}" for at, kind, how, _ in trees]
    enter = "".join(f"echo $$ >{place}/cgroup.procs\n" for place in places)
    unshare = "unshare --net --mount --pid --cgroup --fork --kill-child --mount-proc"
    # The shell stays, to reap orphans.
    words = ["sh", "-ec", f'{enter} exec {unshare} "$@"', "sh"]
    words += ["bash", "-ec", "\n".join(inside) + '\n"$@"; exit', "bash", *command]
    try:
        for place in places:
            place.mkdir()
            for file in place.glob("cpuset.[cm][pe][um]s"):
                file.write_text((place.parent / file.name).read_text())
        return subprocess.run(words, env={**os.environ, MARK: "1"}).returncode
    finally:
        for place in places:
            _remove_cgroup(place)


def busybox_layer(files=None):
    """A tar of Debian's static busybox. `files` maps more paths to text, a Path or a TarInfo."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as tar:
        for name, mode in {"bin": 0o755, "etc": 0o755, "tmp": 0o1777}.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.DIRTYPE, mode
            tar.addfile(entry)
        tar.add("/bin/busybox", "bin/busybox")
        for applet in subprocess.check_output(["/bin/busybox", "--list"], text=True).split():
            entry = tarfile.TarInfo(f"bin/{applet}")
            entry.type, entry.linkname = tarfile.SYMTYPE, "busybox"
            if applet != "busybox":
                tar.addfile(entry)
        for name, content in (files or {}).items():
            if isinstance(content, Path):
                tar.add(content, name)
            elif isinstance(content, tarfile.TarInfo):
                content.name = name
                tar.addfile(content)
            else:
                entry = tarfile.TarInfo(name)
                entry.size, entry.mode = len(content.encode()), 0o755
                tar.addfile(entry, io.BytesIO(content.encode()))
    return packed.getvalue()


class Registry:
    """Debian's docker-registry on loopback. `users` is the text of an htpasswd file."""

    def __init__(self, directory, port=5000, users=None, authorization=None):
        assert MARK in os.environ, "run this under containerd.py"
        self.host = f"127.0.0.1:{port}"
        self.headers = {"Authorization": authorization} if authorization else {}
        directory.mkdir(parents=True, exist_ok=True)
        conf = {"version": "0.1", "http": {"addr": self.host}}
        conf["storage"] = {"filesystem": {"rootdirectory": str(directory / "store")}}
        if users:
            (directory / "users").write_text(users)
            conf["auth"] = {"htpasswd": {"realm": "test", "path": str(directory / "users")}}
        (directory / "conf.yml").write_text(json.dumps(conf))
        with open(directory / "log", "w") as log:
            words = ["docker-registry", "serve", directory / "conf.yml"]
            self.process = subprocess.Popen(words, stdout=log, stderr=log)
        _await_socket(socket.AF_INET, ("127.0.0.1", port), self.process)

    def _send(self, method, url, data=b"", kind="application/octet-stream"):
        request = urllib.request.Request(url, data, {"Content-Type": kind, **self.headers})
        request.method = method
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request) as reply:
            return reply.headers

    def _push_blob(self, name, data, kind):
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        place = self._send("POST", f"http://{self.host}/v2/{name}/blobs/uploads/")["Location"]
        self._send("PUT", f"{place}&digest={digest}", data)
        return {
            "mediaType": f"application/vnd.oci.image.{kind}",
            "digest": digest,
            "size": len(data),
        }

    def push(self, name, tag="latest", files=None, **settings):
        """Pushes busybox with settings such as Env=[...], and returns the image's full name."""
        layer = busybox_layer(files)
        config = {
            "os": "linux",
            "architecture": ARCHITECTURES.get(os.uname().machine, os.uname().machine),
            "config": {"Env": ["PATH=/bin"], **settings},
            "rootfs": {
                "type": "layers",
                "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"],
            },
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "config": self._push_blob(name, json.dumps(config).encode(), "config.v1+json"),
            "layers": [self._push_blob(name, gzip.compress(layer, 1), "layer.v1.tar+gzip")],
        }
        url = f"http://{self.host}/v2/{name}/manifests/{tag}"
        self._send("PUT", url, json.dumps(manifest).encode(), manifest["mediaType"])
        return f"{self.host}/{name}:{tag}"

    def close(self):
        self.process.kill()
        self.process.wait()


class Runtime:
    """containerd, with its files in the directory. CNI's configuration may go in its `cni`."""

    def __init__(self, directory, registry, address=None):
        assert MARK in os.environ, "run this under containerd.py"
        self.dir = directory
        (directory / "cni").mkdir(parents=True, exist_ok=True)
        name = uuid.uuid4().hex[:8]
        self.socket = str(address or f"/run/containerd-{name}.sock")
        pause = registry.push("pause", Entrypoint=["sleep", "2147483647"])
        conf = CONTAINERD_CONF.format(dir=directory, name=name, socket=self.socket, pause=pause)
        (directory / "config.toml").write_text(conf)
        self.start()

    def start(self):
        with open(self.dir / "log", "a") as log:
            words = ["containerd", "-c", self.dir / "config.toml"]
            self.process = subprocess.Popen(words, stdout=log, stderr=log)
        _await_socket(socket.AF_UNIX, self.socket, self.process)

    def kill(self):
        """Its containers go on."""
        self.process.kill()
        self.process.wait()

    def ctr(self, *words):
        command = ["ctr", "-a", self.socket, "-n", "k8s.io", *words]
        return subprocess.check_output(command, text=True)

    def containers(self):
        """The ids of all, with the pods' own."""
        return self.ctr("containers", "list", "-q").split()


if __name__ == "__main__":
    sys.exit(run_apart(sys.argv[1:]))
