"""Secrets from files, and from a real Vault on loopback."""

import base64
import hashlib
import hmac
import json
import os
import shutil
import ssl
import urllib.request

import pytest

import ports
from databases import PASSWORD, InMariaDB, MariaDB
from harness import SOURCE, Shell, wait_until
from rest_client import KEY, Api
from test_accounting import server  # noqa: F401

essential = pytest.mark.essential

VAULT = SOURCE / "build-vault/bin/vault"  # which the suite installs
ROOT_TOKEN = "the-root-token"
CERTIFICATE = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out cert"


class Vault(Shell):
    """`vault server -dev-tls`, with version 2 of KV at secret/ and version 1 at old/."""

    def __init__(self):
        super().__init__()
        port = ports.reserve()
        self.address, self.authority = f"https://127.0.0.1:{port}", self.work / "vault-ca.pem"
        options = [f"-dev-listen-address=127.0.0.1:{port}", f"-dev-root-token-id={ROOT_TOKEN}"]
        options += ["-dev-tls", f"-dev-tls-cert-dir={self.work}", "-dev-no-store-token"]
        with open(self.dir / "vault.log", "w") as log:
            self.server = self.popen(VAULT, "server", *options, stdout=log, stderr=log)
        started = "Development mode should NOT"
        wait_until(lambda: started in (self.dir / "vault.log").read_text(), "Vault", timeout=300)
        self.post("sys/mounts/old", type="kv", options={"version": "1"})

    def post(self, path, **fields):
        url, headers = f"{self.address}/v1/{path}", {"X-Vault-Token": ROOT_TOKEN}
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.authority))
        opener = urllib.request.build_opener(tls, urllib.request.ProxyHandler({}))
        request = urllib.request.Request(url, json.dumps(fields).encode(), headers)
        with opener.open(request) as reply:
            return json.loads(reply.read() or "null")

    def put(self, name, **fields):
        def is_stored():  # a new mount refuses for a moment
            try:
                return self.post(f"secret/data/{name}", data=fields)
            except urllib.error.HTTPError:
                return False

        wait_until(is_stored)

    def settings(self, token=ROOT_TOKEN):
        """Lines of crane.conf. The token's file is as an editor on Windows would save it."""
        path = self.write(f"token-{token}", f"\ufeff{token}\r\n", 0o600)
        return f"VaultAddress={self.address}\nVaultTokenFile={path}\nVaultCAFile={self.authority}\n"

    def close(self):
        super().close()
        self.server.wait()


@pytest.fixture(scope="module")
def vault():
    if not VAULT.exists():
        pytest.skip("needs micromamba, for Vault")
    with Vault() as running:
        yield running


def is_signed_with(token, key):
    signed, signature = token.rsplit(".", 1)
    digest = hmac.digest(key, signed.encode(), hashlib.sha256)
    return base64.urlsafe_b64encode(digest).rstrip(b"=").decode() == signature


def with_key_from(make_cluster, source, own, **options):
    api = Api(make_cluster, "SlurmctldDebug=debug5", own, start=False, **options)
    conf = api.cluster.conf
    conf.write_text(conf.read_text().replace(str(api.key), source))
    api.cluster.up()
    return api


def everything_shown(cluster):
    """All that the daemons wrote, and that a user or a job can ask for."""
    cluster.submit("-W", "-o", "job.out", "--wrap", "env; srun env; ls -l /proc/self/fd/")
    paths = [*cluster.state.rglob("*"), *cluster.dir.glob("*.log")]
    lasting = ["*.log", "journal-*", "*.sqlite*"]
    written = [path.read_bytes() for path in paths if any(map(path.match, lasting))]
    asked = cluster.out("sh", "-c", "cat job.out; scontrol show config; sacctmgr show config 2>&1")
    assert "SLURM_JOB_ID" in asked and "memfd:secret" not in asked
    return b"".join([*written, asked.encode(), cluster.crane("status").stdout.encode()])


@essential
def test_keys_come_from_vault_and_are_shown_nowhere(make_cluster, vault):
    vault.out("sh", "-c", CERTIFICATE)
    encoded = base64.b64encode(KEY).decode()
    vault.put("crane", jwt=encoded)
    vault.post("old/crane", tls=vault.read("key"))
    own = f"RestCertificate={vault.work}/cert\nRestPrivateKey=vault:old/crane:tls\n"
    source = "vault:secret/data/crane:jwt:base64"
    api = with_key_from(make_cluster, source, own + vault.settings(), tcp=True)
    token = api.token()
    assert is_signed_with(token, KEY)
    context = ssl.create_default_context(cafile=vault.work / "cert")
    link = context.wrap_socket(api.connect(tcp=True), server_hostname="localhost")
    api.done("GET", "slurm/jobs", headers={"X-SLURM-USER-TOKEN": token}, link=link)
    shown = everything_shown(api.cluster)
    for secret in ROOT_TOKEN, encoded, token, vault.read("key").splitlines()[1], KEY[1:].decode():
        assert secret.encode() not in shown


@pytest.mark.parametrize(
    "source, change, cause",
    [
        ("secret/data/absent:jwt", None, "no such secret"),
        ("secret/data/bad:absent", None, "no text in the field absent"),
        ("secret/data/bad:jwt:base64", None, "not base64"),
        ("secret/data/bad", None, "must be vault:PATH:FIELD"),
        ("secret/data/bad:jwt", "token", "does not let this token"),
        ("secret/data/bad:jwt", "mode", "open to other users"),
        ("secret/data/bad:jwt", "authority", "certificate"),
        ("secret/data/bad:jwt", "address", "no VaultAddress"),
    ],
)
def test_a_secret_that_cannot_be_had_is_explained(make_cluster, vault, source, change, cause):
    vault.put("bad", jwt="hush! hush!")
    own = vault.settings(change if change in ("token", "mode") else ROOT_TOKEN)
    if change == "mode":
        (vault.work / "token-mode").chmod(0o604)
    own = {"authority": own.partition("VaultCAFile")[0], "address": ""}.get(change, own)
    done = with_key_from(make_cluster, f"vault:{source}", own).cluster.run("scontrol", "token")
    assert done.returncode == 1 and cause in done.stderr and "hush" not in done.stderr


def test_a_new_key_is_taken_up_and_the_last_outlasts_vault(make_cluster, vault):
    with Vault() as own:
        own.put("crane", jwt="the first key")
        api = with_key_from(make_cluster, "vault:secret/data/crane:jwt", own.settings())
        old = {"X-SLURM-USER-TOKEN": api.token()}
        api.done("GET", "slurm/jobs", headers=old)
        own.put("crane", jwt="the second key")
        wait_until(lambda: is_signed_with(api.token(), b"the second key"))
        wait_until(lambda: api.ask("GET", "slurm/jobs", headers=old).status == 401)
        own.server.kill()
        wait_until(lambda: api.token() and "keeps its last value" in api.cluster.log())
        assert is_signed_with(api.token(), b"the second key")


@pytest.mark.parametrize("place", ["vault", "file", "slurmdbd.conf"])
def test_the_databases_password(make_cluster, vault, server, place):  # noqa: F811
    vault.put("database", password=PASSWORD)
    file = vault.write("password", f"{PASSWORD}\n", 0o640)
    source = {"vault": "vault:secret/data/database:password", "file": f"file:{file}"}
    settings = InMariaDB(server).conf.replace(PASSWORD, source.get(place, PASSWORD))
    files = {"slurmdbd.conf": f"{settings}DebugLevel=debug5\n", "crane.conf": vault.settings()}
    cluster = make_cluster(f"AccountingStoragePass={PASSWORD}", files=files)
    assert PASSWORD.encode() not in everything_shown(cluster)
    assert cluster.out("sacct", "-nXPo", "State") == "COMPLETED"
    if place != "vault":
        cluster.crane("down")
        (file if place == "file" else cluster.dir / place).chmod(0o644)
        cluster.up()
        wait_until(lambda: "open to other users" in cluster.run("sacct").stderr)


@essential
@pytest.mark.root
def test_a_key_must_be_a_private_file_of_a_trusted_user(make_cluster):
    api = Api(make_cluster)

    def refusal():
        return api.cluster.run("scontrol", "token").stderr

    api.key.chmod(0o660)
    assert "open to other users" in refusal()
    api.key.chmod(0o640)
    assert not refusal()
    shutil.chown(api.key, "alice")
    assert "belongs to uid" in refusal()
    api.key.unlink()
    os.mkfifo(api.key, 0o600)
    assert "not a plain file" in refusal()


@essential
def test_a_password_that_is_written_badly_is_not_quoted(make_cluster):
    lines = ["StoragePass=open sesame", 'storagepass="open sesame', "StoragePass: sesame"]
    cluster = make_cluster(files={"slurmdbd.conf": "\n".join([*lines, ""])}, start=False)
    done = cluster.crane("up")
    assert done.returncode == 1 and "sesame" not in done.stdout + done.stderr
    assert done.stderr.count("double quotes") == len(lines)


@essential
def test_a_token_is_not_sent_in_the_clear(make_cluster):
    own = "VaultAddress=http://vault.invalid:8200\nVaultTokenFile=token\n"
    done = make_cluster(files={"crane.conf": own}, start=False).crane("up")
    assert done.returncode == 1 and "crane.conf:4: VaultAddress must be https" in done.stderr


def test_the_databases_client_key_comes_from_vault(make_cluster, vault, shell):
    shell.out("sh", "-c", CERTIFICATE.replace("ed25519", "rsa:2048"))
    vault.put("client", key=shell.read("key"))
    with MariaDB() as own:
        own.sql("ALTER USER slurm@localhost REQUIRE X509; SHUTDOWN")
        own.server.wait()
        cert = shell.work / "cert"
        own.options += [f"--ssl-ca={cert}", f"--ssl-cert={cert}", f"--ssl-key={shell.work}/key"]
        own.start()
        settings = f"StorageParameters=SSL_CERT={cert},SSL_KEY=vault:secret/data/client:key\n"
        files = {"slurmdbd.conf": InMariaDB(own).conf + settings, "crane.conf": vault.settings()}
        cluster = make_cluster(files=files)
        cluster.submit("-W", "--wrap", "true")
        assert cluster.out("sacct", "-nXPo", "State") == "COMPLETED"
