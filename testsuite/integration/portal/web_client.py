"""A cluster with a gateway, and the requests that its page makes, without a browser."""

import base64
import http.client
import json
from urllib.parse import urlencode, urlsplit

from harness import PATIENCE_S, Cluster


def web_cluster(conf="", own="", files=None, **options):
    own = f"RestSocket=rest.sock\n{own}"
    return Cluster(conf, files={"crane.conf": own, **(files or {})}, **options)


def send(url, method, path, body=None, context=None, **headers):
    """The status, the body and the headers of the reply."""
    place = urlsplit(url)
    kind = http.client.HTTPSConnection if context else http.client.HTTPConnection
    connection = kind(place.netloc, timeout=PATIENCE_S, **({"context": context} if context else {}))
    try:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, body, named)
        reply = connection.getresponse()
        return reply.status, reply.read().decode(), reply.headers
    finally:
        connection.close()


def redeem(link, **options):
    secret = link.partition("#sign-in=")[2]
    return send(link, "POST", "/api/sign-in", Authorization=f"Bearer {secret}", **options)


class Session:
    def __init__(self, cluster, **options):
        self.url = cluster.out("crane", "web", **options)
        status, text, _ = redeem(self.url)
        assert status == 200, text
        self.token = json.loads(text)["token"]

    def send(self, method, path, body=None, **headers):
        return send(self.url, method, path, body, Authorization=f"Bearer {self.token}", **headers)

    def try_get(self, name, /, **values):
        return self.send("GET", f"/api/{name}?{urlencode(values)}")[:2]

    def try_post(self, name, /, **body):
        return self.send("POST", f"/api/{name}", json.dumps(body))[:2]

    def get(self, name, /, **values):
        status, text = self.try_get(name, **values)
        assert status == 200, text
        return json.loads(text)

    def submit(self, script, **fields):
        status, text = self.try_post("submit", script=script, **fields)
        assert status == 200, text
        return json.loads(text)["text"]

    def output(self, job, **values):
        part = self.get("output", id=job, **values)
        return part.get("problem") or base64.b64decode(part["data"]).decode()
