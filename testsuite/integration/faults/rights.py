"""The table of rights: who may make each request, by each route. test_rights.py tries every row as
every role, and fails if a daemon takes a kind of request that has no row.

In a row, $NAME is something that is made for the attempt: see Things in rights_site.py. Jobs are
the owner's, in the account that the coordinator coordinates.
"""

import errno
from dataclasses import dataclass, field

ROLES = {
    "other": "bob",
    "owner": "alice",
    "coordinator": "carol",
    "operator": "dave",
    "administrator": "erin",
    "root": "root",
}

ROOT = {"root"}
ADMINS = {"administrator", *ROOT}
OPERATORS = {"operator", *ADMINS}
COORDINATORS = {"coordinator", *OPERATORS}
MANAGERS = {"owner", *COORDINATORS}
ANYONE = set(ROLES)
OWNER = {"owner"}
NO_REBOOT_PROGRAM = 2036


@dataclass
class Row:
    allowed: set
    request: str
    changes: dict = field(default_factory=dict)  # of Slurm's wire: the fields to set
    like: str = ""  # likewise: the folder of the capture to start from
    body: str = ""  # of REST
    shows: str = ""  # what the reply must hold to count as a success
    passes: tuple = ()  # refusals that come only after the rights were found enough
    stops: bool = False  # the controller


def act(allowed, action, job, more=""):
    jobs = f"filter {{ jobs {{ id: {job} }} }}"
    return Row(allowed, f"act_on_jobs {{ action: {action} {jobs} {more} }}")


def update(allowed, number, setting, job="$held"):
    jobs = f"filter {{ jobs {{ id: {job} }} }}"
    return Row(allowed, f"update_jobs {{ {jobs} spec_fields: {number} spec {{ {setting} }} }}")


def edit(allowed, text):
    return Row(allowed, f"change_accounts {{ edits {{ {text} }} }}")


def set_level(allowed, level):
    text = 'action: MODIFY entity: USER filter { users: "$user" } user_fields: $level_field'
    return edit(allowed, f"{text} user {{ level: {level} }}")


def administer(allowed, text, **options):
    return Row(allowed, f"administer {{ action: {text} }}", **options)


def submit(allowed, setting):
    return Row(allowed, f'submit {{ hold: true script: "#!" spec {{ work_dir: "/" {setting} }} }}')


JOB = "filter { jobs { id: $held } }"
RESERVATION = 'users: "root" wanted_nodes: 1 start_time: $later end_time: $much_later'
HARDWARE = "cpus: 1 slots: 1 sockets: 1 cores_per_socket: 1 threads_per_core: 1 memory_mib: 1"
NEW_NODE = f'name: "$new" {HARDWARE}'
OWN_DIRS = 'private_dirs { first_script: "/bin/true" }'
AMEND = "amend { positions: $position amendments"

# A row that starts with "history" is a HistoryQuery.
NATIVE = [
    submit(ANYONE, ""),
    submit(OPERATORS, "nice: -5"),
    submit(set(), "kind: GUEST"),  # without the borrower's session
    Row(ANYONE, f"list_jobs {{ {JOB} fields: 256 }}", shows="$job_name"),
    act(MANAGERS, "CANCEL", "$held"),
    act(MANAGERS, "SIGNAL", "$running", "signal: 18"),
    act(MANAGERS, "HOLD", "$waiting"),
    act(MANAGERS, "HOLD_AS_USER", "$waiting"),
    act(MANAGERS, "RELEASE", "$held"),
    act(OPERATORS, "RELEASE", "$held_by_root"),
    act(COORDINATORS, "SUSPEND", "$running"),
    act(MANAGERS, "SUSPEND", "$running", "in_place: true"),
    act(COORDINATORS, "RESUME", "$suspended"),
    act(MANAGERS, "REQUEUE", "$running"),
    act(MANAGERS, "REQUEUE_HELD", "$running"),
    act(OPERATORS, "TOP", "$waiting"),
    act(MANAGERS, "NOTIFY", "$running", 'text: "hello"'),
    update(MANAGERS, 19, 'comment: "new"'),
    update(OPERATORS, 20, 'admin_comment: "new"'),
    update(OPERATORS, 9, "priority: 1000"),
    update(OPERATORS, 4, "time_limit: 7200", "$running"),
    Row(ANYONE, "wait_job { job: $running until: STARTED }", shows="$job_name"),
    Row(MANAGERS, "get_script { job { id: $held } }", shows="$script_text"),
    Row(ANYONE, "list_nodes {}"),
    Row(ANYONE, "get_summary { with_map: true with_measures: true }"),
    Row(ANYONE, "list_events {}"),
    Row(ANYONE, "get_cluster { with_annex: true }"),
    Row(ADMINS, 'update_nodes { nodes: "spare" change: DRAIN reason: "$new" }'),
    Row(ADMINS, 'change_partition { action: CREATE config { name: "$new" } }'),
    Row(ADMINS, 'change_partition { action: DELETE config { name: "$partition" } }'),
    Row(ADMINS, f"change_nodes {{ nodes {{ {NEW_NODE} }} }}", passes=("TOO_MANY_NODES",)),
    Row(ROOT, f"change_nodes {{ nodes {{ {NEW_NODE} {OWN_DIRS} }} }}", passes=("TOO_MANY_NODES",)),
    Row(ADMINS, 'change_nodes { action: DELETE names: "spare" }', passes=("BAD_NODE_STATE",)),
    Row(ROOT, 'change_nodes { action: JOIN nodes { name: "spare" } }'),
    Row(ROOT, 'change_nodes { action: CLAIM nodes { host: "$new" } }', passes=("NO_SUCH_NODE",)),
    Row(ROOT, "get_config_files: true", passes=("UNSUPPORTED",)),
    Row(ADMINS, "exclude_from_power_saving {}"),
    Row(ROOT, "watch_guests {}"),
    Row(ROOT, "report_loans {}", passes=("BAD_CREDENTIAL",)),
    Row(ADMINS, 'move_nodes { nodes: "spare" }', passes=("BAD_NODE_STATE",)),
    Row(ANYONE, "get_borrower: true"),
    administer(ANYONE, "PING"),
    administer(ADMINS, "RECONFIGURE"),
    administer(ADMINS, "WRITE_SNAPSHOT"),
    administer(ADMINS, "SET_LOG_LEVEL log_level: 3"),
    administer(ADMINS, "STOP_CONTROLLER", stops=True),
    administer(ADMINS, "STOP_ALL", stops=True),
    administer(ADMINS, 'HAND_OVER successor: "nowhere"', passes=("BAD_CONFIGURATION",)),
    Row(MANAGERS, "release_job { job: $allocation }"),
    Row(OWNER, "create_step { job: $allocation spec { overlap: true } }"),
    Row(MANAGERS, "withdraw_step { job: $allocation }", passes=("UNSUPPORTED",)),
    Row(OWNER | ROOT, "get_pass { job: $allocation whole_job: true }"),
    Row(ANYONE, "list_steps { filter { jobs { id: $with_step } } }", shows="$job_name"),
    Row(MANAGERS, "signal_step { job { id: $with_step } }"),
    Row(ANYONE, "list_accounts {}"),
    edit(COORDINATORS, 'entity: ACCOUNT filter { accounts: "$new" } parent: "lab"'),
    edit(OPERATORS, 'entity: ACCOUNT filter { accounts: "$new" } parent: "root"'),
    edit(COORDINATORS, 'entity: USER filter { users: "$new" accounts: "lab" }'),
    edit(COORDINATORS, 'entity: COORDINATOR filter { users: "$user" accounts: "$account" }'),
    edit(OPERATORS, 'entity: QOS filter { qos_names: "$new" }'),
    set_level(OPERATORS, "OPERATOR"),
    set_level(ADMINS, "ADMINISTRATOR"),
    Row(ROOT, "follow {}", passes=("NO_ACCOUNTING",)),
    Row(ANYONE, "history list { jobs { id: $running } }", shows="$job_name"),
    Row(OWNER | OPERATORS, "history kept { position: $position }", shows="$script_text"),
    Row(ANYONE, "history usage { end: 3600 }"),
    Row(ANYONE, "history periods {}"),
    Row(ANYONE, "history utilization { end: 3600 }"),
    Row(OWNER | OPERATORS, f"history {AMEND} {{ field: COMMENT }} }}"),
    Row(OPERATORS, f"history {AMEND} {{ field: ADMIN_COMMENT }} }}"),
    Row(ANYONE, "list_shares {}"),
    Row(ANYONE, "list_priorities {}"),
    Row(ANYONE, "get_statistics {}"),
    Row(OPERATORS, "get_statistics { reset: true }"),
    Row(ANYONE, "list_reservations: true"),
    Row(OPERATORS, f"change_reservation {{ action: CREATE reservation {{ {RESERVATION} }} }}"),
    Row(OPERATORS, 'change_reservation { action: DELETE reservation { name: "$reservation" } }'),
    Row(ROOT, 'get_pass { nodes: "n1" reader { uid: $owner_uid } }'),
    Row(ANYONE, "issue_sign_in { lifespan: 1 }"),
    Row(ROOT, 'redeem_sign_in { secret: "$new" }', passes=("BAD_CREDENTIAL",)),
    Row(ANYONE, "issue_token {}"),
    Row(OWNER | ROOT, 'issue_token { user: "alice" }'),
    Row(ANYONE, 'change_job_group { action: ADD group { path: "/$new" } }'),
    Row(OWNER | ADMINS, 'change_job_group { action: REMOVE group { path: "$job_group" } }'),
    Row(ANYONE, 'list_job_groups: ""'),
    Row(ADMINS, 'report_readings { node: "spare" }'),
    Row(ANYONE, "judge {}"),
    Row(ANYONE, "set_crontab { table { removed: true } }"),
    Row(OWNER | OPERATORS, "get_crontab: $owner_uid"),
    Row(ROOT, 'set_trigger { events: 1 nodes: "spare" program: "/bin/true $new" }'),
    Row(ANYONE, "list_triggers: 0"),
    Row(ADMINS, "clear_triggers { uids: 0 } $with_trigger"),
    Row(ROOT, "import {}"),
    Row(ROOT, "fetch_journal {}"),
]


def named(job):
    return {"job_id": job, "job_id_str": job}


AS_OWNER = {"user_id": "$owner_uid", "group_id": "$owner_uid"}
AS_SELF = {"user_id": "$uid", "group_id": "$uid", "work_dir": "/", "std_out": "/dev/null"}
HELD = {**AS_SELF, "priority": 0}
NO_STEP = 0xFFFFFFFE
RUN = {"job_id": "$running", "usage_start": 0, "usage_end": 0}
ONE_NODE = {"min_nodes": 1, "max_nodes": 1, "num_tasks": 1}
STEP = {**ONE_NODE, "job_id": "$allocation", "user_id": "$owner_uid", "cpu_count": 1}
WHOLE_JOB = dict.fromkeys(["step_id", "het_component", "array_task_id", "het_job_offset"], NO_STEP)
KILLED = {"job_id": "$held", "sjob_id": "$held"}
RESERVED = {"name": "$new", "start_time": "$later", "node_list": "spare", "users": "root"}
LISTINGS = """
    PING BUILD_INFO CONFIG TOPO_INFO FED_INFO NODE_INFO PARTITION_INFO LICENSE_INFO JOB_STATE
    RESERVATION_INFO PRIORITY_FACTORS SHARE_INFO
"""
ACCOUNTING_LISTINGS = "ASSOCS QOS TRES ACCOUNTS USERS WCKEYS CLUSTERS"

# Without REQUEST_, which all but those of the accounting port have.
WIRE = [
    *(Row(ANYONE, name) for name in LISTINGS.split()),
    *(Row(ANYONE, f"DBD_GET_{name}") for name in ACCOUNTING_LISTINGS.split()),
    Row(ANYONE, "PERSIST_INIT"),
    Row(ANYONE, "DBD_FINI"),
    Row(ANYONE, "DBD_GET_JOBS_COND", RUN, "sacct-job", shows="$job_name"),
    Row(OWNER | OPERATORS, "DBD_GET_JOBS_COND", RUN, "sacct-script", shows="$script_text"),
    Row(ANYONE, "NODE_ALIAS_ADDRS", {"node_list": "n1"}),
    Row(ANYONE, "NODE_INFO_SINGLE", {"node_name": "n1"}),
    Row(ANYONE, "JOB_INFO", {"last_update": "0$with_job"}, "squeue", shows="$job_name"),
    Row(ANYONE, "JOB_INFO_SINGLE", {"job_id": "$held"}, shows="$job_name"),
    Row(ANYONE, "JOB_USER_INFO", {"user_id": "$owner_uid$with_job"}, shows="$job_name"),
    Row(ANYONE, "JOB_STEP_INFO", {"job_id": "$with_step", "step_id": NO_STEP}, shows="$job_name"),
    Row(ANYONE, "JOB_READY", {"job_id": "$allocation"}),
    Row(ANYONE, "JOB_ALLOCATION_INFO", {"job_id": "$allocation"}),
    Row(ANYONE, "HET_JOB_ALLOC_INFO", {"job_id": "$allocation"}),
    Row(MANAGERS, "BATCH_SCRIPT", {"job_id": "$held"}, shows="$script_text"),
    Row(ANYONE, "SUBMIT_BATCH_JOB", HELD, "sbatch-plain"),
    Row(OWNER | ROOT, "SUBMIT_BATCH_JOB", {**HELD, **AS_OWNER}, "sbatch-plain"),
    Row(ANYONE, "SUBMIT_BATCH_HET_JOB", HELD),
    Row(OWNER | ROOT, "SUBMIT_BATCH_HET_JOB", {**HELD, **AS_OWNER}),
    Row(ANYONE, "JOB_WILL_RUN", {**AS_SELF, **ONE_NODE}),
    Row(ANYONE, "RESOURCE_ALLOCATION", "$allocating", "srun"),
    Row(ANYONE, "HET_JOB_ALLOCATION", "$allocating"),
    Row(MANAGERS, "COMPLETE_JOB_ALLOCATION", {"job_id": "$allocation", "wait_status": 0}),
    Row(OWNER, "JOB_STEP_CREATE", STEP, "srun"),
    Row(OWNER | ROOT, "JOB_SBCAST_CRED", {"job_id": "$allocation", **WHOLE_JOB}),
    Row(MANAGERS, "STEP_COMPLETE", {"job_id": "$with_step", "step_id": 0}),
    Row(MANAGERS, "CANCEL_JOB_STEP", {"job_id": "$with_step", "step_id": 0}, "scancel-step"),
    Row(MANAGERS, "KILL_JOB", KILLED, "scancel"),
    Row(MANAGERS, "KILL_JOBS", {"jobs_array": "$held"}),
    Row(MANAGERS, "UPDATE_JOB", named("$waiting"), "uhold"),
    Row(OPERATORS, "UPDATE_JOB", {**named("$waiting"), "priority": 1000}, "hold"),
    Row(COORDINATORS, "SUSPEND", named("$running"), "suspend"),
    Row(MANAGERS, "JOB_REQUEUE", named("$running")),
    Row(OPERATORS, "TOP_JOB", named("$waiting")),
    Row(MANAGERS, "JOB_NOTIFY", {"job_id": "$running"}),
    Row(ADMINS, "UPDATE_NODE", {"node_names": "spare", "reason": "$new"}, "drain"),
    Row(ADMINS, "REBOOT_NODES", {"node_list": "spare"}, passes=(NO_REBOOT_PROGRAM,)),
    Row(ADMINS, "CREATE_PARTITION", {"name": "$new", "nodes": "spare"}),
    Row(ADMINS, "UPDATE_PARTITION", {"name": "$partition"}),
    Row(ADMINS, "DELETE_PARTITION", {"name": "$partition"}),
    Row(OPERATORS, "CREATE_RESERVATION", RESERVED, "create-reservation"),
    Row(OPERATORS, "UPDATE_RESERVATION", {"name": "$reservation"}),
    Row(OPERATORS, "DELETE_RESERVATION", {"name": "$reservation"}),
    Row(ANYONE, "STATS_INFO"),
    Row(OPERATORS, "STATS_INFO", {"command": 0}),
    Row(ANYONE, "AUTH_TOKEN", {"username": None}),
    Row(OWNER | ROOT, "AUTH_TOKEN", {"username": "alice"}),
    Row(ADMINS, "RECONFIGURE"),
    Row(ADMINS, "SET_DEBUG_LEVEL", {"level": 3}),
    Row(ADMINS, "TAKEOVER", passes=(errno.EINVAL,)),
    Row(ADMINS, "SHUTDOWN", {"options": 2}, stops=True),
]

REST_LISTINGS = """
    slurm/ping slurm/diag slurm/licenses slurm/shares slurm/jobs/state slurm/nodes slurm/node/n1
    slurm/partitions slurm/partition/batch slurm/reservations slurm/reservation/$reservation
    slurmdb/ping slurmdb/jobs?job_name=none slurmdb/clusters slurmdb/cluster/test slurmdb/tres
    slurmdb/accounts slurmdb/account/lab slurmdb/users slurmdb/user/alice slurmdb/associations
    slurmdb/association?user=alice slurmdb/qos slurmdb/qos/normal slurmdb/wckeys
"""
NEW_JOB = '"script": "#!", "hold": true, "current_working_directory": "/", "environment": ["A=1"]'
DRAIN = '"state": ["DRAIN"], "reason": "$new"'
IN_LAB = '"accounts": ["lab"]'

REST = [
    *(Row(ANYONE, f"GET {path}") for path in REST_LISTINGS.split()),
    Row(ANYONE, "GET slurm/jobs$with_job", shows="$job_name"),
    Row(ANYONE, "GET slurm/job/$held", shows="$job_name"),
    Row(ANYONE, "GET slurmdb/job/$held", shows="$job_name"),
    Row(ADMINS, "GET slurm/reconfigure"),
    Row(ANYONE, "POST slurm/job/submit", body=f'"job": {{{NEW_JOB}}}'),
    Row(OWNER | ROOT, "POST slurm/job/submit", body=f'"job": {{{NEW_JOB}, "user_id": "alice"}}'),
    Row(MANAGERS, "POST slurm/job/$held", body='"comment": "new"'),
    Row(OPERATORS, "POST slurm/job/$held", body='"admin_comment": "new"'),
    Row(MANAGERS, "DELETE slurm/job/$held"),
    Row(MANAGERS, "DELETE slurm/jobs", body='"jobs": ["$held"]'),
    Row(ADMINS, "POST slurm/node/spare", body=DRAIN),
    Row(ADMINS, "POST slurm/nodes", body=f'"name": ["spare"], {DRAIN}'),
    Row(OPERATORS, "POST slurmdb/accounts", body='"accounts": [{"name": "$new"}]'),
    Row(
        COORDINATORS,
        "POST slurmdb/accounts_association",
        body='"association_condition": {"accounts": ["$new"], "association": {"parent": "lab"}}',
    ),
    Row(OPERATORS, "DELETE slurmdb/account/$account"),
    Row(
        ADMINS,
        "POST slurmdb/users",
        body='"users": [{"name": "$user", "administrator_level": ["Administrator"]}]',
    ),
    Row(
        COORDINATORS,
        "POST slurmdb/users_association",
        body=f'"association_condition": {{"users": ["$new"], {IN_LAB}}}',
    ),
    Row(OPERATORS, "DELETE slurmdb/user/$user"),
    Row(
        COORDINATORS,
        "POST slurmdb/associations",
        body='"associations": [{"user": "$user", "account": "lab", "shares_raw": 5}]',
    ),
    Row(COORDINATORS, "DELETE slurmdb/associations?user=$user&account=lab"),
    Row(COORDINATORS, "DELETE slurmdb/association?user=$user&account=lab"),
    Row(OPERATORS, "POST slurmdb/qos", body='"qos": [{"name": "$new"}]'),
    Row(OPERATORS, "DELETE slurmdb/qos/$qos"),
]
