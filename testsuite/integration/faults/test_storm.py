"""Real daemons under a stream of submissions, through one fault after another.

FAULT_SEED repeats the order and lengths of a failed run's faults, and FAULT_COUNT sets how many.
"""

import os
import random
from collections import Counter

import pytest

from storm import Faults, Stream

pytestmark = pytest.mark.root


def weather(twins, seed, choose):
    seed = int(os.environ.get("FAULT_SEED", seed))
    print(f"FAULT_SEED={seed}")
    dice = random.Random(seed)
    with Stream(twins) as stream:
        faults = Faults(twins, stream, dice)
        kinds = choose(faults.kinds(), dice)
        for number, kind in enumerate(kinds, 1):
            print(number, kind, flush=True)
            faults.strike(kind)
    stream.reckon()
    print(f"{twins.mode}: {len(kinds)} faults, {len(stream.acknowledged)} jobs acknowledged")
    for text, count in Counter(stream.refused.values()).items():
        print(f"{count} refused: {text}")


@pytest.mark.essential
def test_each_fault_once(make_twins, mode):
    twins = make_twins(mode, own_conf="FailoverAfter=2\nSnapshotAfter=32K")
    weather(twins, 1, lambda kinds, dice: dice.sample(kinds, len(kinds)))


def test_hundreds_of_faults(make_twins, mode):
    twins = make_twins(mode, own_conf="FailoverAfter=2\nSnapshotAfter=32K")
    count = int(os.environ.get("FAULT_COUNT", 200))
    weather(twins, random.randrange(1 << 32), lambda kinds, dice: dice.choices(kinds, k=count))
