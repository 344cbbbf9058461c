"""Whom the REST API believes, and what it does with clients that ask too much."""

import base64
import contextlib
import hashlib
import hmac
import json
import resource
import socket
import ssl
import time

import pytest

from harness import ME, wait_until
from rest_client import JOB, KEY, Api

PING = "/slurm/v0.0.42/ping"
SUBMIT = "POST /slurm/v0.0.42/job/submit HTTP/1.1\r\nHost: x\r\n"
MAX_BODY = 16 << 20


@pytest.fixture
def api(make_cluster):
    return Api(make_cluster, tcp=True)


def encode(part):
    raw = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def make_token(key=KEY, header=None, sign=None, **claims):
    claims = {"sun": ME, "exp": int(time.time()) + 3600, **claims}
    claims = {name: value for name, value in claims.items() if value is not None}
    text = f"{encode(header or {'alg': 'HS256', 'typ': 'JWT'})}.{encode(claims)}"
    signature = sign(text) if sign else hmac.digest(key, text.encode(), hashlib.sha256)
    return f"{text}.{encode(signature)}"


def claims_of(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def present(api, token, name=None, **options):
    headers = {"X-SLURM-USER-TOKEN": token, **({"X-SLURM-USER-NAME": name} if name else {})}
    return api.ask("GET", PING, headers=headers, **{"tcp": True, **options})


def caller(reply):
    assert reply.status == 200, reply
    return reply.body["meta"]["client"]["user"]


def is_closed(link):
    try:
        return link.recv(1) == b""
    except ConnectionError:
        return True


def test_tcp_is_off_until_it_is_configured(make_cluster):
    api = Api(make_cluster)
    assert caller(api.ask("GET", PING)) == ME
    log = (api.cluster.state / "cranegw.log").read_text()
    assert [line.split()[-1] for line in log.splitlines() if "REST" in line] == [str(api.socket)]
    assert api.cluster.crane("down").returncode == 0 and not api.socket.exists()


def test_tokens_are_signed_with_the_sites_key(api):
    token = api.token("lifespan=5000")
    text, signature = token.rsplit(".", 1)
    assert signature == encode(hmac.digest(KEY, text.encode(), hashlib.sha256))
    claims = claims_of(token)
    assert (claims["sun"], claims["exp"] - claims["iat"]) == (ME, 5000)
    assert caller(present(api, token)) == caller(present(api, make_token(), ME)) == ME
    assert caller(present(api, api.token("lifespan=infinite"))) == ME
    assert caller(api.ask("GET", PING, None, {"Authorization": f"Bearer {token}"}, tcp=True)) == ME


def test_bad_tokens_are_refused_with_the_cause(api):
    good = make_token()
    header, _, signature = good.split(".")
    for token, cause in (
        (make_token(exp=int(time.time()) - 1), "expired"),
        (make_token(exp=None), "no expiry"),
        (make_token(nbf=2**32), "not valid yet"),
        (make_token(key=b"another key"), "signature"),
        (f"{header}.{encode({'sun': ME, 'exp': 2**32})}.{signature}", "signature"),
        (good.rsplit(".", 1)[0] + ".", "signature"),
        (make_token(header={"alg": "none"}, sign=lambda _: b""), "algorithm"),
        (make_token(header={"alg": "RS256", "typ": "JWT"}), "algorithm"),
        (make_token(sun="no-such-user"), "not known"),
        (make_token(sun="0"), "not known"),
        (make_token(sun=None), "no user"),
        ("nonsense", "malformed"),
        ("a.b.c", "malformed"),
    ):
        for tcp in True, False:
            reply = present(api, token, tcp=tcp)
            assert reply.status == 401 and cause in reply.body, (token, reply)
    assert api.ask("GET", PING, headers={"X-SLURM-USER-NAME": ME}, tcp=True).status == 401


def test_a_key_holds_only_while_it_is_private(api):
    api.key.chmod(0o644)
    assert present(api, make_token()).status == 401
    assert str(api.key) in api.cluster.run("scontrol", "token").stderr
    api.cluster.write(api.key.name, b"a new key", 0o600)
    assert present(api, make_token()).status == 401
    assert caller(present(api, api.token())) == ME


def test_scontrol_says_what_tokens_need(cluster):
    done = cluster.run("scontrol", "token")
    assert done.returncode == 1 and "AuthAltTypes=auth/jwt" in done.stderr


def test_a_providers_tokens_are_checked_against_its_keys(make_cluster, shell):
    shell.out("openssl", "genrsa", "-out", "key.pem", "2048")
    public = shell.out("openssl", "rsa", "-in", "key.pem", "-pubout") + "\n"
    modulus = shell.out("openssl", "rsa", "-in", "key.pem", "-noout", "-modulus").split("=")[1]
    key = {"kty": "RSA", "kid": "one", "n": encode(bytes.fromhex(modulus)), "e": "AQAB"}
    keys = shell.write("jwks.json", json.dumps({"keys": [{"kty": "EC", "kid": "one"}, key]}))
    api = Api(make_cluster, parameters=f",jwks={keys},userclaimfield=login", tcp=True)

    def sign(text):
        shell.out("openssl", "dgst", "-sha256", "-sign", "key.pem", "-out", "sum", input=text)
        return (shell.work / "sum").read_bytes()

    header = {"alg": "RS256", "typ": "JWT", "kid": "one"}
    assert caller(present(api, make_token(header=header, sign=sign, sun=None, login=ME))) == ME
    for token in (
        make_token(header={**header, "kid": "two"}, sign=sign),
        make_token(header=header, sign=lambda text: sign(text + "x")),
        make_token(public.encode(), {**header, "alg": "HS256"}),
    ):
        assert present(api, token).status == 401


@pytest.mark.root
def test_each_user_has_only_their_own_rights(make_cluster):
    api = Api(make_cluster, parameters=",max_token_lifespan=3000", tcp=True)
    cluster, alice = api.cluster, api.token(user="alice")
    assert caller(present(api, alice)) == "alice"
    assert caller(present(api, api.token("username=bob"))) == "bob"
    assert caller(present(api, api.token(), "bob")) == "bob"
    assert present(api, alice, "bob").status == present(api, alice, "root").status == 401
    for word in "username=bob", "lifespan=3001":
        done = cluster.run("scontrol", "token", word, user="alice")
        assert done.returncode == 1 and not done.stdout

    curl = "curl", "-s", "--unix-socket", api.socket, "http://localhost/slurm/v0.0.42/job/submit"
    body = json.dumps({"job": {**JOB, "hold": True}})
    job = str(json.loads(cluster.out(*curl, "-d", body, user="bob"))["job_id"])
    assert cluster.field(job, "%u") == "bob"
    assert "only root" in cluster.out(*curl, "-d", body, "-HX-SLURM-USER-NAME: root", user="bob")

    as_alice = {"headers": {"X-SLURM-USER-TOKEN": alice}, "tcp": True}
    assert api.done("DELETE", f"slurm/job/{job}", **as_alice)["status"][0]["error"]["code"] == 2002
    for path, body in (
        (f"slurm/job/{job}", {"name": "mine"}),
        ("slurm/job/submit", {"job": {**JOB, "user_id": "root"}}),
        ("slurm/job/submit", {"job": {**JOB, "group_id": "root"}}),
        ("slurm/node/n1", {"state": "DRAIN", "reason": "none"}),
    ):
        assert api.ask("POST", path, body, **as_alice).status == 500, body
    assert cluster.out("squeue", "-h", "-o", "%i %T") == f"{job} PENDING"


def test_tls(make_cluster, shell):
    shell.out(
        *"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(),
        *"-subj /CN=localhost -keyout key.pem -out cert.pem".split(),
    )
    own = f"RestCertificate={shell.work}/cert.pem\nRestPrivateKey={shell.work}/key.pem"
    api = Api(make_cluster, own=own, tcp=True)
    context = ssl.create_default_context(cafile=shell.work / "cert.pem")
    link = context.wrap_socket(api.connect(tcp=True), server_hostname="localhost")
    assert caller(present(api, make_token(), link=link)) == ME
    with api.connect(tcp=True) as plain, contextlib.suppress(ConnectionError):
        plain.sendall(f"GET {PING} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
        assert not plain.recv(4).startswith(b"HTTP")


@pytest.mark.parametrize(
    "own, cause",
    [
        ("RestCertificate=slurm.conf", "go together"),
        ("RestCertificate=slurm.conf\nRestPrivateKey=work/jwt.key", "not a certificate"),
        ("RestCertificate=absent.pem\nRestPrivateKey=work/jwt.key", "absent.pem"),
        ("RestCertificate=slurm.conf\nRestPrivateKey=slurm.conf", "open to other users"),
    ],
)
def test_broken_tls_settings_open_no_port(make_cluster, own, cause):
    api = Api(make_cluster, own=own, tcp=True, start=False)
    assert cause in api.cluster.crane("up").stderr
    wait_until(lambda: not api.socket.exists())
    with socket.socket() as probe:
        wait_until(lambda: probe.connect_ex(("127.0.0.1", api.port)))


def test_too_much_is_refused_before_it_is_read(api):
    for tcp, headers, status in (
        (False, f"Content-Length: {MAX_BODY + 1}", b"413"),
        (False, f"Content-Length: {2**62}", b"413"),
        (True, "Content-Length: 1000", b"401"),
    ):
        with api.connect(tcp) as link:
            link.sendall(f"{SUBMIT}{headers}\r\n\r\n".encode())
            assert link.recv(12).endswith(status)
    with api.connect() as link, pytest.raises(ConnectionError):
        link.sendall(f"{SUBMIT}Transfer-Encoding: chunked\r\n\r\n".encode())
        for _ in range(2 * MAX_BODY >> 20):
            link.sendall(b"100000\r\n" + b" " * (1 << 20) + b"\r\n")
    with api.connect() as link, pytest.raises(ConnectionError):
        link.sendall(f"{SUBMIT}X: ".encode() + b"x" * MAX_BODY)
    reply = api.ask("POST", "slurm/job/submit", b"[" + b"{}," * 1_000_000 + b"{}]")
    assert reply.status == 400 and "65536 values" in reply.body
    assert api.submit(hold=True, script="#!/bin/sh\n" + "#,{[" * 200_000)


def test_large_bodies_share_a_bound_that_small_ones_are_free_of(api):
    head = f"{SUBMIT}Content-Length: {MAX_BODY}\r\nExpect: 100-continue\r\n\r\n".encode()
    with contextlib.ExitStack() as stack:

        def is_refused():
            link = stack.enter_context(api.connect())
            link.sendall(head)
            if link.recv(12).endswith(b"503"):
                return True
            link.sendall(b" " * (MAX_BODY - 1))
            return False

        assert any(is_refused() for _ in range(10))
        assert api.submit(hold=True)


def test_clients_that_stall_are_cut_off_while_others_are_served(api):
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    starts = b"", b"GET /slurm/v0", f"{SUBMIT}Content-Length: 9\r\n\r\n{{".encode()
    with contextlib.ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (usual, most))
        stalled = [stack.enter_context(api.connect()) for _ in range(min(1200, most // 2))]
        for index, link in enumerate(stalled):
            with contextlib.suppress(ConnectionError):
                link.sendall(starts[index % len(starts)])
        assert api.submit(hold=True)
        dripping = stack.enter_context(api.connect())
        dripping.sendall(f"{SUBMIT}X: ".encode())
        with pytest.raises(ConnectionError):
            wait_until(lambda: dripping.send(b"x") and False)
        assert all(is_closed(link) for link in stalled)
