"""The web page, in a browser."""

import csv
import functools
import http.server
import io
import json
import threading
import time

import pytest
from browser import Browser, Page
from web_client import web_cluster

from harness import Shell, wait_until

pytestmark = pytest.mark.root

SCRIPT = """#!/bin/bash
#SBATCH --job-name=story --time=30
echo "first line from $USER"
srun true
until [ -e go ]; do sleep 0.1; done
echo '<b>second</b> line'
"""
MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"
VIEWS = ["", "jobs", "jobs?state=history", "nodes", "node?name=n1", "accounts", "submit"]


@pytest.fixture(scope="module")
def browser():
    with Browser() as running:
        yield running


@pytest.fixture(scope="module")
def site():
    partitions = "PartitionName=batch Nodes=ALL Default=YES TRESBillingWeights=CPU=3"
    with web_cluster("PrivateData=jobs", partitions=partitions) as cluster:
        cluster.up()
        cluster.out("sacctmgr", "-i", "add", "account", "lab", "GrpJobs=77")
        cluster.out("sacctmgr", "-i", "add", "user", "alice,bob", "account=lab")
        yield cluster


@pytest.fixture
def visit(browser):
    """Opens an address in a window of its own. No page may throw, or break its content policy."""
    pages = []

    def open_page(url):
        pages.append(Page(browser))
        pages[-1].open(url)
        return pages[-1]

    yield open_page
    faults = [fault for page in pages for fault in page.faults()]
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def sign_in(site, visit):
    def as_user(user=None):
        page = visit(site.out("crane", "web", "--lifespan=3600", user=user))
        page.see("CPUs allocated")
        return page

    return as_user


@pytest.mark.essential
def test_a_user_submits_a_job_reads_its_output_and_cancels_another(site, sign_in):
    other = site.submit("-H", "--wrap", "true", user="alice")
    page = sign_in("alice")
    assert page.text("#user") == "alice" and "sign-in" not in page.run("location.href")
    page.choose("Submit")
    page.type("textarea", SCRIPT)
    page.choose("Submit", "main button")
    page.see("running", "h1")
    page.see("first line from alice", "pre")
    page.see("is running", ".why")
    job = page.run("location.hash").partition("id=")[2]
    assert site.field(job, "%u %j %l %Z") == f"alice story 30:00 {site.work}"
    site.write("go", "")
    page.see("first line from alice\n<b>second</b> line", "pre")
    page.see("completed", "h1")
    page.see("true", "[aria-label=Steps]")
    page.see("of 100 MiB", ".gauges")

    page.choose("Jobs")
    page.choose(f"Cancel job {other}")
    page.choose("Go back")
    page.wait("!document.querySelector('dialog')")
    assert site.field(other, "%T") == "PENDING"
    page.choose(f"Cancel job {other}")
    page.choose("Cancel the job")
    page.see("cancelled", "table")
    assert site.field(other, "%T") == "CANCELLED"


@pytest.mark.essential
def test_names_stay_text_in_the_page_and_the_csv(site, sign_in):
    names = [MARKUP, "=1+1", "@SUM(A1)", '-1,"x"']
    jobs = [site.submit("-J", name, "--wrap", "sleep 1.1", user="bob") for name in names]
    for job in jobs:
        site.wait_state(job, "COMPLETED")
    page = sign_in("bob")
    page.choose("Jobs")
    page.see(MARKUP, "td")
    page.see("=1+1", "td")
    page.go(f"job?id={jobs[0]}")
    page.see(MARKUP, "h1")
    page.see(MARKUP, ".why")
    assert page.run("!window.ran && !document.querySelector('main script, main img')")

    page.go("accounts?from=2020-01-01&to=2099-01-01")
    page.see("77 running jobs in all")
    page.see("3 per cpu")

    def export(button):
        return list(csv.DictReader(io.StringIO(page.download(button).decode("utf-8-sig"))))

    rows = [row for row in export("Export jobs") if row["job"] in jobs]
    assert [row["name"] for row in rows] == [MARKUP, "'=1+1", "'@SUM(A1)", '\'-1,"x"']
    assert {row["billing"] for row in rows} == {"3"}
    (bob,) = (row for row in export("Export accounts") if row["user"] == "bob")
    billed = sum(float(row["billing_hours"]) for row in rows)
    assert float(bob["billing_hours"]) == pytest.approx(billed) and billed > 0
    assert float(bob["cpu_hours"]) == pytest.approx(billed / 3)


@pytest.mark.essential
def test_a_private_job_another_origin_and_old_links_are_refused(site, sign_in, visit):
    expiring, made = site.out("crane", "web", "--lifespan=1", user="bob"), time.monotonic()
    job = site.submit("-H", "-J", "her-secret", "--wrap", "true", user="alice")
    own = site.submit("-H", "-J", "his-own", "--wrap", "true", user="bob")
    link = site.out("crane", "web", "--lifespan=3600", user="bob")
    page = visit(link)
    page.choose("Jobs", "nav a")
    page.see("his-own")
    assert "her-secret" not in page.text()
    page.go(f"job?id={job}")
    page.see(f"There is no job {job} that you may see.")

    # A page on another port, which even knows the token.
    token, origin = page.run("localStorage['crane-token']"), page.run("location.origin")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site.work)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.open(f"http://127.0.0.1:{other.server_port}/")
        page.see("Directory listing", "body")
        other.shutdown()
    body = json.dumps({"id": own, "action": "cancel"})
    request = {"method": "POST", "headers": {"Authorization": f"Bearer {token}"}, "body": body}
    cancel = f"fetch('{origin}/api/job', {json.dumps(request)})"
    cancel += ".then((reply) => reply.status, () => 'refused')"
    assert page.run(cancel) == "refused" and site.field(own, "%T") == "PENDING"
    page.open(origin)
    page.see("CPUs allocated")
    assert page.run(cancel) == 200 and site.field(own, "%T") == "CANCELLED"

    wait_until(lambda: time.monotonic() > made + 1)
    late = visit(expiring)
    late.see("The link has expired, or has been used.")
    late.open("about:blank")
    late.open(link)
    late.see("The link has expired, or has been used.")
    assert not late.has("nav a") and late.run("localStorage.length") == 0


def test_jobs_are_filtered_paged_held_and_released(site, sign_in):
    loop = "for i in $(seq 60); do sbatch --parsable -b now+1day -J many-$i --wrap true; done"
    jobs = site.out("bash", "-ec", loop, user="carol").split()
    page = sign_in("carol")
    page.choose("Jobs")
    page.see("many-60")
    assert page.run("document.querySelectorAll('tbody tr').length") == 50
    page.choose("Next")
    page.wait("document.querySelectorAll('tbody tr').length === 10")
    page.type("[name=q]", "MANY-42")
    page.wait("document.querySelectorAll('tbody tr').length === 1")
    page.choose(f"Hold job {jobs[41]}")
    page.see("JobHeldUser")
    assert page.run("document.activeElement.innerText") == "Release"
    page.press("Enter")
    page.see("BeginTime")
    site.out("scancel", "-u", "carol")
    page.see("cancelled")
    page.type("[name=q]", "no such name")
    page.see("No job matches")


def test_an_administrator_drains_a_node_by_keyboard(site, sign_in):
    page = sign_in()
    page.see("idle", ".legend")
    for _ in range(40):
        page.press("Tab")
        if page.run("document.activeElement.tagName") == "CANVAS":
            break
    page.press("ArrowRight")
    page.see("n2 is idle", ".caption")
    page.press("Enter")
    page.choose("Drain n2")
    page.type("dialog input", "a <loose> cable")
    page.press("Enter")
    page.see("a <loose> cable (root")
    assert "DRAIN" in site.out("scontrol", "show", "node", "n2")
    plain = sign_in("alice")
    plain.go("nodes?state=drained")
    plain.see("a <loose> cable")
    assert "n1" not in plain.text("table") and not plain.has("button", "Resume")
    page.choose("Resume n2")
    page.see("idle", "h1")


def test_every_view_fits_a_phone_in_light_and_dark(site, sign_in):
    job = site.submit("-J", "long" * 40, "--wrap", "seq -s - 500", user="dave")
    site.wait_state(job, "COMPLETED")
    page = sign_in("dave")
    page.resize(360, 740)
    for view in [*VIEWS, f"job?id={job}"]:
        page.run("document.querySelector('main').replaceChildren()")
        page.go(view or "?")
        page.settle()
        assert page.run("document.documentElement.scrollWidth") <= 360, view
        assert not page.has(".notice.bad"), view
    red = "parseInt(getComputedStyle(document.documentElement).backgroundColor.slice(4))"
    page.prefer("dark")
    page.wait(f"{red} < 50")
    page.choose("Use the light theme")
    page.wait(f"{red} > 200")


def test_a_personal_cluster_needs_no_setting_and_says_what_is_wrong(visit):
    with Shell() as shell:

        def crane(*words):
            return shell.out("crane", *words, user="erin")

        crane("up")
        page = visit(crane("web"))
        page.choose("Jobs", "nav a")
        page.see("No jobs")
        page.choose("Submit one")
        page.type("[name=time]", "soon")
        page.choose("Submit", "main button")
        page.see("Invalid --time", "[role=alert]")
        page.type("[name=time]", "5")
        page.choose("When would it start?")
        page.see("to start at")
        page.choose("Submit", "main button")
        page.see("Hello from", "pre")
        page.choose("Jobs")
        page.see("completed")
        crane("down")
        page.see("The gateway cannot be reached")
        assert "completed" in page.text("table")


def test_the_page_outlasts_the_controller(site, sign_in):
    page = sign_in("alice")
    site.kill()
    try:
        page.see("The cluster does not answer", "[role=alert]")
        assert "CPUs allocated" in page.text()
    finally:
        site.up()
    page.wait("!document.querySelector('[role=alert]')")


def test_signing_out_ends_the_session(sign_in):
    page = sign_in("alice")
    token = page.run("localStorage['crane-token']")
    page.choose("Sign out")
    page.see("You are signed out")
    page.run(f"localStorage['crane-token'] = '{token}'")
    page.go("jobs")
    page.see("Your session has ended")
