"""Metrics, with Debian's Prometheus, which the suite unpacks in build-prometheus."""

import json
import os
import re
import signal
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest
from harness import PATIENCE_S, PREFIX, SOURCE, free_port, wait_until
from rest_client import Api

PROGRAMS = SOURCE / "build-prometheus/usr/bin"
SHIPPED = SOURCE / "contribs/monitoring"
NODES = """NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:big:2
NodeName=n[2-3] CPUs=4 RealMemory=4000"""
PARTITIONS = """PartitionName=batch Nodes=ALL Default=YES
PartitionName=gpu Nodes=n1
PartitionName=secret Nodes=n2 Hidden=YES"""
GRES = "NodeName=n1 Name=gpu Type=big File=/dev/null,/dev/zero\n"


def fetch(port, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}{path}", timeout=PATIENCE_S) as reply:
        return reply.read().decode()


def parse(text):
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(lines) == len(dict(lines)), "a series is repeated"
    return {name.removeprefix("crane_").replace('"', ""): float(value) for name, value in lines}


def promtool(*arguments, text=None):
    command = [PROGRAMS / "promtool", *arguments]
    done = subprocess.run(command, input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Site(Api):
    def __init__(self, make_cluster, conf="", partitions=PARTITIONS):
        self.open_port = free_port()
        own = f"MetricsListen=127.0.0.1:{self.open_port}"
        options = {"nodes": NODES, "partitions": partitions, "files": {"gres.conf": GRES}}
        super().__init__(make_cluster, f"GresTypes=gpu\n{conf}", own, tcp=True, **options)

    def scrape(self):
        text = fetch(self.open_port, "/metrics")
        promtool("check", "metrics", text=text)
        return parse(text)

    def watch(self, name):
        return parse(fetch(self.open_port, "/metrics")).get(name)


class Prometheus:
    """With the shipped configuration, but for its target and its pace."""

    def __init__(self, site):
        self.port, cluster = free_port(), site.cluster
        conf = (SHIPPED / "prometheus.yml").read_text().replace("6830", str(site.open_port))
        cluster.write("prometheus.yml", conf.replace("15s", "1s"))
        cluster.write("crane-alerts.yml", (SHIPPED / "crane-alerts.yml").read_text())
        with open(cluster.dir / "prometheus.log", "w") as log:
            address = f"--web.listen-address=127.0.0.1:{self.port}"
            options = "--config.file=prometheus.yml", "--storage.tsdb.path=series", address
            cluster.popen(PROGRAMS / "prometheus", *options, stdout=log, stderr=log)

    def ask(self, path, **parameters):
        try:
            text = fetch(self.port, f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        except urllib.error.HTTPError as refusal:
            assert refusal.code == 503, refusal.read()
            return None
        except urllib.error.URLError:
            return None  # it is starting
        return json.loads(text)["data"]

    def numbers(self, query):
        found = (self.ask("query", query=query) or {"result": []})["result"]
        return [float(each["value"][1]) for each in found if each["value"][1] != "NaN"]


def filled_in(query):
    for name, value in ("$job", "crane"), ("$partition", ".*"), ("$__rate_interval", "10m"):
        query = query.replace(name, value)
    return query


@pytest.mark.essential
def test_prometheus_scrapes_crane_and_answers_the_dashboard(make_cluster):
    site = Site(make_cluster)
    cluster, prometheus = site.cluster, Prometheus(site)
    cluster.out("sacctmgr", "-i", "add", "account", "lab")
    cluster.out("sacctmgr", "-i", "add", "user", "root", "account=lab")
    cluster.out("scontrol", "update", "node=n3", "state=drain", "reason=x")
    job = cluster.submit("-p", "gpu", "-A", "lab", "-c3", "--gres=gpu:1", "--wrap", "sleep 600")
    cluster.wait_state(job, "RUNNING")
    cluster.submit("-p", "gpu,batch", "-c2", "--gres=gpu:2", "--array=1-5", "--wrap", "true")
    cluster.submit("-H", "--wrap", "true")
    assert cluster.run("sbatch", "-W", "--wrap", "exit 1").returncode == 1
    expected = {
        "jobs{state=running}": 1,
        "jobs{state=pending}": 5,
        "jobs{state=held}": 1,
        "pending_cpus": 10,
        "pending_gpus": 10,
        "partition_jobs{partition=gpu,state=pending}": 5,
        "partition_jobs{partition=batch,state=pending}": 5,
        "partition_jobs{partition=batch,state=running}": 0,
        "nodes{state=mixed}": 1,
        "nodes{state=idle}": 1,
        "nodes{state=drained}": 1,
        "cpus{state=allocated}": 3,
        "cpus{state=idle}": 5,
        "cpus{state=unavailable}": 4,
        "memory_bytes{state=allocated}": 300 << 20,
        "partition_gpus{partition=gpu,type=big,state=allocated}": 1,
        "gpus{type=big,state=idle}": 1,
        "jobs_submitted_total": 8,
        "jobs_ended_total{state=failed}": 1,
        "job_wait_seconds_count": 2,
    }
    found = site.scrape()
    assert {name: found.get(name) for name in expected} == expected
    assert not any("secret" in name for name in found)

    wait_until(lambda: prometheus.numbers('crane_jobs{state="held"}') == [1], "it has scraped")
    cluster.submit("-W", "--wrap", "true")  # so that each histogram has a rate
    dashboard = json.loads((SHIPPED / "crane-dashboard.json").read_text())
    queries = [each["expr"] for panel in dashboard["panels"] for each in panel.get("targets", [])]
    assert len(queries) > 25
    for query in map(filled_in, queries):
        wait_until(lambda: prometheus.numbers(query), query)
    for variable in dashboard["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert prometheus.ask(f"label/{label}/values", **{"match[]": filled_in(series)})
    (group,) = prometheus.ask("rules")["groups"]
    for rule in group["rules"]:
        for series in re.findall(r"crane_\w+(?:\{.*?\})?", rule["query"]):
            # A scrape that times out leaves no series until the next.
            wait_until(lambda: prometheus.numbers(series), f"{rule['name']} reads {series}")


@pytest.mark.essential
def test_the_rules_fire_when_they_should_and_are_installed():
    promtool("check", "config", SHIPPED / "prometheus.yml")
    promtool("test", "rules", SHIPPED / "crane-alerts-test.yml")
    alerts = re.findall(r"alert: (\w+)", (SHIPPED / "crane-alerts.yml").read_text())
    tested = re.findall(r"- alertname: (\w+)", (SHIPPED / "crane-alerts-test.yml").read_text())
    assert alerts == tested
    for name in "crane-alerts.yml", "crane-dashboard.json", "prometheus.yml":
        assert (PREFIX / "share/crane/monitoring" / name).exists()


def test_private_data_needs_an_operators_token(make_cluster):
    site = Site(make_cluster, "PrivateData=jobs,nodes,partitions,usage")
    for user in "alice", "bob":
        site.cluster.submit("-H", "--wrap", "true", user=user)

    def as_user(name):
        token = {"Authorization": f"Bearer {site.token(f'username={name}')}"}
        return parse(site.ask("GET", "/metrics", headers=token, tcp=True).body)

    for found in site.scrape(), as_user("alice"):
        assert found["controller_up"] == found["private{data=jobs}"] == 1
        assert not [n for n in found if re.match("job|pend|node|cpu|gpu|load|part|account_", n)]
    found = as_user("root")
    assert found["jobs{state=held}"] == 2 and found["partition_up{partition=secret}"] == 1
    assert site.ask("GET", "/metrics", tcp=True).status == 401
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(site.open_port, "/slurm/v0.0.42/jobs")


def test_the_number_of_series_is_bounded(make_cluster):
    partitions = "".join(f"PartitionName=p{n} Nodes=n2\n" for n in range(300))
    site = Site(make_cluster, partitions=partitions)
    site.cluster.out("sacctmgr", "-i", "add", "account", ",".join(f"a{n}" for n in range(600)))
    found = site.scrape()
    assert (found["omitted{what=partitions}"], found["omitted{what=accounts}"]) == (44, 101)
    assert len(found) < 9000


def test_a_stuck_accounting_and_a_lost_controller_show(make_cluster):
    site = Site(make_cluster)
    cluster = site.cluster
    (books,) = [pid for pid, name in cluster.programs().items() if name == "cranedbd"]
    cluster.out("sacct")
    os.kill(books, signal.SIGSTOP)
    cluster.submit("-H", "--wrap", "true")
    wait_until(lambda: site.watch("accounting_lag_seconds") >= 2)
    assert site.watch("accounting_lag_records") > 0
    os.kill(books, signal.SIGCONT)
    wait_until(lambda: site.watch("accounting_lag_seconds") == 0)
    assert (site.watch("accounting_lag_records"), site.watch("accounting_up")) == (0, 1)
    cluster.kill(signum=signal.SIGTERM)
    found = site.scrape()
    assert found["controller_up"] == 0 and "jobs{state=held}" not in found
    cluster.up()
    assert site.watch("jobs{state=held}") == 1
