"""The cluster on which the table of rights is tried, and the three routes to it."""

import functools
import itertools
import json
import pwd
import socket
import string
import struct
import time

import native
import ports
import rewrite
import slurm_wire
from harness import wait_until
from rest_client import Api
from rights import AS_SELF, HARDWARE, ROLES
from test_gateway import ask_accounting, make_site

OWNER = ROLES["owner"]
NODES = "NodeName=n1 CPUs=256 RealMemory=256000\nNodeName=spare NodeHostname=elsewhere CPUs=4"
PARTITIONS = "PartitionName=batch Nodes=ALL Default=YES"
CONF = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStoreFlags=job_script
SlurmctldParameters=enable_configless
MinJobAge=2
ScronParameters=enable
MaxNodeCount=100
"""
PEOPLE = """
    add account lab,outside
    add user alice,carol account=lab
    add user bob account=outside
    add user dave account=outside adminlevel=operator
    add user erin account=outside adminlevel=administrator
    add coordinator account=lab names=carol
"""
GREETING, ACCOUNTING_CODE, KILLED_JOBS, TASK_ERRORS = 6500, 1433, 5042, 2042


class Things:
    """What rows name with $. Each is made when it is first needed, and lasts until `clear`."""

    numbers = itertools.count()

    def __init__(self, site):
        self.site, self.links = site, []
        self.owner_uid = pwd.getpwnam(OWNER).pw_uid
        self.new, self.job_name, self.script_text = (self.fresh() for _ in range(3))
        self.later = int(time.time()) + 86400 * (1 + next(self.numbers))
        self.much_later = self.later + 60
        self.level_field = native.message("User").DESCRIPTOR.fields_by_name["level"].number

    def __getitem__(self, name):
        return getattr(self, name)

    def fill(self, text):
        return string.Template(text).substitute(self) if isinstance(text, str) else text

    def fresh(self):
        return f"made{next(self.numbers)}x"

    def made(self, request):
        name = self.fresh()
        self.site.done("root", request.replace("NAME", name))
        return name

    def submit(self, spec="", more=""):
        script = "" if "ALLOCATION" in spec else f"#!/bin/sh\\nexec sleep inf # {self.script_text}"
        spec += f' name: "{self.job_name}" work_dir: "/" output: "/dev/null" time_limit: 3600'
        spec += ' requeue: YES dialect: "slurm"' * bool(script)
        request = f'submit {{ spec {{ {spec} }} script: "{script}" {more} }}'
        return self.site.done(OWNER, request).submitted.job

    def started(self, job):
        while not self.site.done("root", f"wait_job {{ job: {job} until: STARTED }}").end.row.id:
            pass
        return job

    def after(self, action, job):
        request = f"act_on_jobs {{ action: {action} filter {{ jobs {{ id: {job} }} }} }}"
        self.site.done("root", request)
        return job

    made_by = {
        "held": lambda self: self.submit(f"begin_time: {self.later}", "hold: true"),
        "waiting": lambda self: self.submit(f"begin_time: {self.later}"),
        "held_by_root": lambda self: self.after("HOLD", self.waiting),
        "running": lambda self: self.started(self.submit()),
        "suspended": lambda self: self.after("SUSPEND", self.running),
        "allocation": lambda self: self.started(self.submit("kind: ALLOCATION")),
        "with_job": lambda self: self.held and "",
        "with_trigger": lambda self: self.made('set_trigger { program: "/bin/true NAME" }') and "",
        "partition": lambda self: self.made(
            'change_partition { action: CREATE config { name: "NAME" } }'
        ),
        "reservation": lambda self: self.made(
            'change_reservation { action: CREATE reservation { name: "NAME" users: "root"'
            f' named_nodes: "spare" start_time: {self.later} end_time: {self.much_later} }} }}'
        ),
        "node": lambda self: self.made(f'change_nodes {{ nodes {{ name: "NAME" {HARDWARE} }} }}'),
        "account": lambda self: self.added('ACCOUNT filter { accounts: "NAME" } parent: "lab"'),
        "user": lambda self: self.added('USER filter { users: "NAME" accounts: "lab" }'),
        "qos": lambda self: self.added('QOS filter { qos_names: "NAME" }'),
    }

    def __getattr__(self, name):
        setattr(self, name, self.made_by[name](self))
        return getattr(self, name)

    def added(self, edit):
        return self.made(f"change_accounts {{ edits {{ entity: {edit} }} }}")

    @functools.cached_property
    def job_group(self):
        path = f"/{self.fresh()}"
        self.site.done(OWNER, f'change_job_group {{ group {{ path: "{path}" }} }}')
        return path

    @functools.cached_property
    def with_step(self):
        """The step lasts while its launcher's connection does."""
        self.links.append(native.connect(self.site.cluster, OWNER))
        step = f'job: {self.allocation} spec {{ name: "{self.job_name}" }}'
        native.send(self.links[-1], f"create_step {{ {step} }}")
        assert native.status_of(native.receive(self.links[-1])) == "OK"
        return self.allocation

    @functools.cached_property
    def position(self):
        """In accounting, of a job that has ended."""
        job = self.after("CANCEL", self.held)
        query = f"history list {{ jobs {{ id: {job} }} by_submission: true }}"
        answer = native.classes()["HistoryReply"].FromString(self.site.done("root", query).history)
        return native.classes()["JobHistory"].FromString(answer.page.entries[0].job).position

    @functools.cached_property
    def allocating(self):
        """The gateway's calls back go to a port of this test's."""
        self.links.append(socket.create_server(("127.0.0.1", 0)))
        port = self.links[-1].getsockname()[1]
        return {**AS_SELF, "priority": 0, "alloc_resp_port": port, "other_port": port}

    def clear(self):
        self.site.done("root", "act_on_jobs { action: CANCEL at_once: true filter {} }", False)
        for link in self.links:
            link.close()


def parse_native(text):
    query = text.removeprefix("history ")
    if query == text:
        return native.message("Request", text)
    packed = native.message("HistoryQuery", query).SerializeToString()
    return native.classes()["Request"](history=packed)


def native_refusal(reply):
    """The name of its refusal, or of that of any of its parts; or nothing."""
    statuses = [native.status_of(part) for part in (reply, *reply.results.results)]
    statuses.append("FORBIDDEN" if reply.account_results.refusal else "OK")
    return next((status for status in statuses if status != "OK"), "")


class Site:
    """The methods that are named for routes return a refusal, if there was one, and the reply."""

    def __init__(self, make_cluster, conf):
        self.accounting_port = ports.reserve()
        conf += f"{CONF}AccountingStoragePort={self.accounting_port}"
        self.client = make_site(make_cluster)
        self.cluster = self.client.cluster
        conf += f"\nAuthInfo=socket={self.client.munge_socket}"
        shape = {"nodes": NODES, "partitions": PARTITIONS}
        self.api = Api(lambda **_: self.cluster, conf, "SlurmPorts=YES", **shape)
        self.cluster.out("sacctmgr", "-i", input=PEOPLE)

    def done(self, user, request, strictly=True):
        reply = native.ask(self.cluster, user, parse_native(request).SerializeToString())
        assert not (strictly and native_refusal(reply)), (request, reply)
        return reply

    def native(self, user, row, things):
        reply = self.done(user, things.fill(row.request), False)
        return native_refusal(reply), reply.SerializeToString()

    def wire(self, user, row, things):
        things.uid = pwd.getpwnam(user).pw_uid
        given = things[row.changes[1:]] if isinstance(row.changes, str) else row.changes
        name = row.request if row.request.startswith("DBD") else f"REQUEST_{row.request}"
        body = rewrite.body_of(name, row.like, {key: things.fill(given[key]) for key in given})
        number = rewrite.number_of(name)
        if name.startswith("DBD") or number == GREETING:
            kind, reply = self.accounting(user, number, body)
        else:
            kind, reply = self.client.ask(self.client.signed(number, body, user))
        code = {
            slurm_wire.CODE: reply[:4],
            slurm_wire.CODE_AND_TEXT: reply[:4],
            ACCOUNTING_CODE: reply[-6:-2],
            KILLED_JOBS: reply[4:8],
            TASK_ERRORS: reply[4:8],
        }.get(kind, b"")
        return int.from_bytes(code, "big"), reply

    def accounting(self, user, number, body):
        with self.client.connect(self.accounting_port) as link:
            greeting = struct.pack(">HIHH", slurm_wire.NEW, 0, 1, 0)
            reply = ask_accounting(link, GREETING, self.client.signed(GREETING, greeting, user)[4:])
            return reply if number == GREETING else ask_accounting(link, number, body)

    def rest(self, user, row, things):
        method, path = things.fill(row.request).split()
        body = f"{{{things.fill(row.body)}}}".encode() if row.body else None
        link = native.connect(self.cluster, user, "rest.sock")
        reply = self.api.ask(method, path, body, link=link)
        assert isinstance(reply.body, dict), reply
        parts = [part["error"]["code"] for part in reply.body.get("status", [])]
        refusal = reply.body["errors"] or reply.status != 200 or any(parts)
        return refusal, json.dumps(reply.body).encode()

    def state(self):
        """What a refused request must leave as it was."""
        fields = native.message("JobRow").DESCRIPTOR.fields_by_name
        bits = sum(1 << fields[name].number for name in "id state spec restarts priority".split())
        jobs = f"list_jobs {{ fields: {bits} filter {{ states: 7 }} }}"
        lists = [f"list_accounts {{ kind: {kind} }}" for kind in ("ASSOCIATIONS", "USERS", "QOS")]
        lists += ["list_reservations: true", 'list_job_groups: ""', jobs]
        nodes = [(row.config, row.reason) for row in self.done("root", "list_nodes {}").nodes.rows]
        partitions = list(self.done("root", "get_cluster {}").cluster.partitions)
        return [self.done("root", request) for request in lists], nodes, partitions

    def settle(self):
        """Waits for the jobs of earlier attempts to end."""
        request = "list_jobs { filter { states: 7 completing: true } fields: 2 }"
        wait_until(lambda: not self.done("root", request).jobs.rows, "the queue is empty")
