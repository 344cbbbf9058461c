"""Well-formed requests that no command would send. The controller must answer each, and what it
then has in its journal must replay."""

import random

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field

import native
from harness import wait_until

pytestmark = pytest.mark.root

ROUNDS = 6000
WORDS = ["", "a", "batch", "n1", "n[1-2]", "n[2-1", "root", "lab", "normal", "gpu", "/a", "alice"]
NUMBERS = [0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 60, 65536, 2**31 - 1, 2**32 - 2, 2**32 - 1]
RANGES = {
    Field.CPPTYPE_INT32: [n for n in NUMBERS if n < 2**31] + [-1, -(2**31)],
    Field.CPPTYPE_UINT32: NUMBERS,
    Field.CPPTYPE_INT64: [*NUMBERS, -1, 2**63 - 1, -(2**63)],
    Field.CPPTYPE_UINT64: [*NUMBERS, 2**63, 2**64 - 1],
    Field.CPPTYPE_DOUBLE: [0, 1, -1, 1e308, float("inf"), float("nan")],
    Field.CPPTYPE_FLOAT: [0, 1, -1, float("inf"), float("nan")],
    Field.CPPTYPE_BOOL: [True],
}


def value_for(dice, field):
    if field.enum_type:
        return dice.choice([*field.enum_type.values_by_number, 99])
    if field.cpp_type != Field.CPPTYPE_STRING:
        return dice.choice(RANGES[field.cpp_type])
    return dice.choice(WORDS) if field.type == Field.TYPE_STRING else dice.randbytes(2)


def set_field(dice, message, field, depth):
    place = getattr(message, field.name)
    if field.label == Field.LABEL_REPEATED:
        for _ in range(dice.randint(1, 3)):
            if field.message_type:
                fill(dice, place.add(), depth + 1)
            else:
                place.append(value_for(dice, field))
    elif field.message_type:
        fill(dice, place, depth + 1)
    else:
        setattr(message, field.name, value_for(dice, field))


def fill(dice, message, depth=0):
    """A few fields at a time, since one bad value hides what the rest would do."""
    message.SetInParent()
    fields = list(message.DESCRIPTOR.fields)
    for field in dice.sample(fields, min(len(fields), dice.randint(0, max(5 - depth, 0)))):
        set_field(dice, message, field, depth)


def make_request(dice, work):
    request = native.message("Request")
    kinds = [field for field in request.DESCRIPTOR.fields if field.name != "wait_job"]
    often = [field for field in kinds if field.name in ("submit", "update_jobs", "create_step")]
    set_field(dice, request, dice.choice(kinds + 6 * often), 0)
    if request.HasField("history"):
        fill(dice, query := native.message("HistoryQuery"))
        request.history = query.SerializeToString()
    if request.HasField("create_step"):
        request.create_step.job, request.create_step.patience = 1, 0
    if request.HasField("submit"):
        fill(dice, request.submit.spec.resources, 2)
        request.submit.spec.work_dir = str(work)
        request.submit.spec.kind = 1  # an allocation, so that nothing runs
        request.submit.ClearField("script")
    return request


@pytest.mark.parametrize("user, seed", [("alice", 1), ("alice", 2), ("dave", 3), ("dave", 4)])
def test_no_request_harms_the_controller(make_cluster, user, seed):
    cluster = make_cluster("MailProg=/bin/true\nPriorityType=priority/multifactor")
    people = "add account lab\nadd user alice account=lab\nadd user dave account=lab admin=operator"
    cluster.out("sacctmgr", "-i", input=people)
    cluster.out("salloc", "--no-shell", "-N2", user=user)
    dice, accepted = random.Random(seed), 0
    with native.connect(cluster, user) as link:
        for _ in range(ROUNDS):
            request = make_request(dice, cluster.work)
            native.send(link, request.SerializeToString())
            try:
                accepted += native.status_of(native.receive(link)) == "OK"
            except (EOFError, OSError):
                pytest.fail(f"no answer to {request}")
    assert accepted > ROUNDS / 5
    cluster.restart()
    for command in "squeue -O all", "scontrol show job", "squeue --json", "bjobs -l -u all":
        assert cluster.run(*command.split()).returncode >= 0, command
    wait_until(lambda: cluster.run("sacct", "-a", "-l").returncode == 0, "accounting answers")
