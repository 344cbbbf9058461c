"""The web page of a site of several machines, whose gateway is not root. See test_channel.py."""

import base64
import json

import pytest
from test_channel import PORT, keep_running
from test_steps_network import StepSite

from harness import wait_until

pytestmark = pytest.mark.root


@pytest.fixture
def site():
    yield from keep_running(StepSite("ipv4"))


@pytest.mark.essential
def test_a_link_from_a_login_machine_submits_and_reads_from_a_node(site):
    refused = site.desk.run("crane", "web", user="alice")
    assert refused.returncode == 1 and "only on the controller's machine, head" in refused.stderr
    own = f"Port={PORT}\nSlurmPorts=NO\nWebListen={site.head.address}:8080\n"
    (site.dir / "crane.conf").write_text(own)
    site.head.out("cranegw")
    url, _, secret = site.desk.out("crane", "web", user="alice").partition("#sign-in=")
    assert url == f"http://{site.head.address}:8080/"

    def ask(path, *options):
        curl = ["curl", "-sS", "--fail-with-body", "-H", f"Authorization: Bearer {token}"]
        return json.loads(site.desk.out(*curl, *options, f"{url}api/{path}"))

    token = secret
    token = ask("sign-in", "-XPOST")["token"]
    script = "#!/bin/sh\n#SBATCH -w n2 -o /run/own/out\n"
    site.n2.out("install", "-d", "-o", "alice", "-m", "700", "/run/own")  # which only n2 has
    job = ask("submit", "--json", json.dumps({"script": script + "id -un; hostname"}))["text"]
    wait_until(lambda: ask(f"job?id={job}")["has_ended"])
    assert base64.b64decode(ask(f"output?id={job}")["data"]) == b"alice\nn2\n"
    assert "succeeded" in ask(f"why?id={job}")["text"]
