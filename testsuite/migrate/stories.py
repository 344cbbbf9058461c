"""What administrators do to move a site. As root in the sandbox: stories.py PREFIX STORY SECONDS"""

import sys
from collections.abc import Callable
from pathlib import Path

from site_under_test import (
    CRANE_BIN,
    WORK,
    attempt,
    check,
    check_same,
    crane,
    failures,
    gated,
    joined_nodes,
    migrate,
    migrate_until_killed,
    output,
    slurm,
    states,
    stop,
    submit,
    wait,
    wait_state,
)

ACCOUNTS = """
sacctmgr -i add qos free UsageFactor=0 Description="costs nothing"
sacctmgr -i add qos high Priority=100 MaxWall=1-0 Flags=DenyOnLimit MaxTRESPerUser=cpu=8,mem=20G \
    Preempt=free GraceTime=60 MaxJobsAccruePerUser=5 GrpTRESMins=cpu=100000
sacctmgr -i add account science Description="natural sciences" Organization=uni Fairshare=60
sacctmgr -i add account physics parent=science Fairshare=5 GrpTRES=gres/gpu=3 QOS=normal,high,free
sacctmgr -i add account biology parent=science Fairshare=parent MaxTRESRunMins=cpu=900000
sacctmgr -i add user alice account=physics,biology DefaultAccount=physics MaxJobs=10
sacctmgr -i add user bob account=physics Fairshare=3 Comment=visitor
sacctmgr -i add user carol account=biology partition=debug AdminLevel=Operator
sacctmgr -i add coordinator account=physics names=alice
"""

SCRIPT = """#!/bin/bash
#SBATCH --job-name=sweep --time=7
#SBATCH --open-mode=append
printf '%s|' "$SLURM_JOB_ID" "$SLURM_ARRAY_TASK_COUNT" "$COLOUR" "$(umask)" "$(ulimit -n)" "$@"
"""

FROZEN_FILTER = """
function slurm_job_submit() return slurm.SUCCESS end
function slurm_job_modify() return io.open("/srv/work/frozen") and slurm.ERROR or slurm.SUCCESS end
"""

SACCT = (
    "sacct -a -S now-1day -s CD,F,CA,TO -E now -P -o JobID,JobIDRaw,JobName,User,Group,Account,"
    "Partition,QOS,State,ExitCode,DerivedExitCode,Submit,Eligible,Start,End,Elapsed,Timelimit,"
    "NodeList,NNodes,NTasks,AllocCPUS,ReqTRES,AllocTRES,ReqMem,TotalCPU,UserCPU,SystemCPU,MaxRSS,"
    "MaxRSSNode,AveRSS,Priority,Comment,Constraints,WorkDir,SubmitLine,StdOut"
)
SQUEUE = (
    "squeue -r -t PD -S i -o '%i|%P|%j|%u|%g|%a|%q|%T|%l|%D|%C|%m|%E|%k|%V|%Z|%o|%f|%b|%W|%v|%n|%x'"
)
ACCOUNT_VIEWS = [
    "sacctmgr show association tree",
    "sacctmgr -P show association format=Account,User,MaxTRESRunMins,Comment",
    "sacctmgr show qos",
    "sacctmgr -P show qos format=Name,Description,MaxJobsAccruePerUser",
    "sacctmgr show user WithCoord",
    "sacctmgr show account",
    "sshare -a",
    "sinfo -R -o '%n %u %H %E'",
    "scontrol show reservation",
]


def write_script() -> None:
    (WORK / "sweep.sh").write_text(SCRIPT)


def finish_some_jobs() -> None:
    jobs = [
        submit("-N2 -n4 -C ib --comment 'a|b' --wrap 'srun sleep 2; srun -n1 false'"),
        submit("-a1-3 -J 'a b' --gres=gpu:1 --wrap 'sleep 1; exit $SLURM_ARRAY_TASK_ID'", "bob"),
        submit("-p debug --wrap 'sleep 1'", "carol"),
    ]
    cancelled = submit("-A biology --wrap 'sleep 300'")
    never = submit("-H -a 1-2 --wrap true")
    slurm("srun -n2 true", "bob")
    wait_state(slurm, cancelled, "RUNNING")
    slurm(f"scancel {cancelled} {never}", "alice")
    wait("the first jobs to end", lambda: not slurm("squeue -h"))
    ended = f"sacct -nX -j {','.join([*jobs, cancelled, never])} -o State"
    wait("their records", lambda: not {"RUNNING", "PENDING"} & set(slurm(ended).split()))


def take_views(system: Callable[[str], str], views: list[str]) -> dict[str, str]:
    return {view: system(view) for view in views}


def forward() -> None:
    slurm(ACCOUNTS)
    write_script()
    finish_some_jobs()
    slurm("scontrol reconfigure")  # which has Slurm work out the shares
    slurm("scontrol update NodeName=n2 State=DRAIN Reason='bad disk'")
    slurm(
        "scontrol create reservation ReservationName=course StartTime=now+3days Duration=30 "
        "Users=alice Nodes=n3 Flags=WEEKLY"
    )
    running = submit(f"-q free -w n1 -t 60 {gated('go')}")
    wait_state(slurm, running, "RUNNING")
    array = slurm(
        "umask 027; ulimit -n 512; COLOUR='sky blue' sbatch --parsable -a 1-7:2%2 "
        f"-d afterok:{running} -o 'out %A_%a' --comment 'a b' sweep.sh x 'y z'",
        "alice",
    ).strip()
    slurm(f"scontrol update JobId={array}_3 TimeLimit=3")
    paired = submit(f"-a 1,3 -d aftercorr:{array} -q high -t 5 --mem 100 --wrap true", "bob")
    last = submit(f"-d afterok:{array}:{paired} --gres=gpu:1 -t5 -olast --wrap 'echo \"a  b\" -n'")
    doomed = submit(f"-d afternotok:{running} -t 5 --wrap true")
    held = submit("-H -N2 -n4 -C ib -L matlab -x n1 --wrap true", "bob")
    later = submit("--reservation course -b now+3days -t 5 --wrap true")
    views = [*ACCOUNT_VIEWS, SACCT, SQUEUE, "sacct -a -S now-1day -s CD,F,CA -E now"]
    before = take_views(slurm, views)
    saved = sorted(Path("/srv/state").glob("hash.*/job.*/*"))

    killed = migrate_until_killed('[[ $1 == hold ]]')
    check("the first run is cut short", killed.returncode and not crane("squeue -h"), killed.stdout)
    said = migrate()
    check("nothing is doubted or left", "held:" not in said and "stays in" not in said, said)
    check("both sacctmgr agree", "Only" not in said, said)
    for view, text in take_views(crane, views).items():
        check_same(f"after the move: {view[:50]}", before[view], text)
    reasons = crane(f"squeue -h -S i -j {last},{held},{later} -o %r").split()
    check("jobs wait as they did", reasons[:2] == ["Dependency", "JobHeldUser"], str(reasons))
    copies = set(slurm("squeue -h -t PD -o %r").split())
    check("the copies stay in Slurm, held", copies == {"JobHeldAdmin"}, str(copies))
    check("nothing of Slurm's is deleted", all(path.exists() for path in saved))
    check("Slurm takes no more jobs", attempt(Path("/"), "sbatch --wrap true", "alice").returncode)
    migrate()
    for view in SACCT, SQUEUE, "sshare -a":
        check_same(f"after a second run: {view[:30]}", before[view], crane(view))

    check("no node joins beside its slurmd", not joined_nodes())
    stop("slurmd-n2", "slurmd-n3", "slurmd-n4")
    wait("the idle nodes to join", lambda: joined_nodes() == {"n2", "n3", "n4"})
    fresh = crane("sbatch --parsable -t 5 --wrap true", "alice").strip()
    next_id = slurm("scontrol show config | grep NEXT_JOB_ID").split()[-1]
    check_same("ids go on from Slurm's", next_id, fresh)
    wait_state(crane, fresh, "COMPLETED")
    check("dependants wait for Slurm's job", states(crane, array) == {"PENDING"})

    (WORK / "go").write_text("0")
    said = migrate("--wait")
    check("it says what is next", "Stop slurmctld" in said, said)
    wait_state(crane, last, "COMPLETED")
    first = output(f"out {array}_1").partition("|")[2]
    check_same("a task has its surroundings", "4|sky blue|0027|512|x|y z|", first)
    check("a wrapped command is whole", output("last") == "a  b -n\n", output("last"))
    check("a failed dependency holds", "NeverSatisfied" in crane(f"squeue -j {doomed} -o %r"))
    wait("Slurm's record", lambda: "COMPLETED" in slurm(f"sacct -X -j {running} -o State"))
    migrate()
    view = f"sacct -j {running}"
    check_same("the job that ended under Slurm", slurm(view), crane(view))

    stop("slurmd-n1", "slurmctld", "slurmdbd")
    said = migrate()
    check("the gateway takes the ports last", "cranegw has Slurm's ports" in said, said)
    check("Slurm's own squeue reaches Crane", fresh in slurm("squeue -h -t all -o %i").split())
    wait("the last node to join", lambda: "n1" in joined_nodes())
    check("a run after the end does nothing", "no Slurm to move" in migrate())


def back() -> None:
    slurm(ACCOUNTS)
    slurm("scontrol update PartitionName=batch State=DOWN")
    ran = submit("-p gpu -b now+1hour -t 5 --wrap 'echo ran >>log'")
    after = submit(f"-d afterok:{ran} -t 5 --wrap 'echo after >>log'")
    array = submit("-a 1-3 -t 5 -o /dev/null --wrap 'echo task$SLURM_ARRAY_TASK_ID >>log'")
    owners = submit("-H --wrap true")
    admins = submit("--wrap true")
    slurm(f"scontrol hold {admins}")
    slurm(
        "scontrol create reservation ReservationName=daily StartTime=now Duration=600 "
        "Users=carol Nodes=n2 Flags=DAILY"
    )
    Path("/etc/slurm/job_submit.lua").write_text(FROZEN_FILTER)
    slurm("echo JobSubmitPlugins=lua >>/etc/slurm/slurm.conf")
    migrate()
    view = "scontrol show reservation | grep StartTime"
    check_same("a recurring reservation keeps its start", slurm(view), crane(view))
    attempt(Path("/"), f"scontrol release {after}")
    check("a released copy is held again", "it is held again" in migrate())
    check_same("by an administrator", "JobHeldAdmin\n", slurm(f"squeue -h -j {after} -o %r"))
    check("a partition's state is moved", crane("sinfo -h -p batch -o %a") == "down\n")
    stop("slurmd-n4")
    crane(f"scontrol update JobId={ran} StartTime=now; scancel {array}_2")
    wait_state(crane, ran, "COMPLETED")
    (WORK / "frozen").touch()
    said = attempt(CRANE_BIN, "crane migrate --back").stdout
    is_held = slurm(f"squeue -h -j {after} -o %r") == "JobHeldAdmin\n"
    check("no job goes back that Crane has not held", is_held and "filter" in said, said)
    (WORK / "frozen").unlink()
    said = migrate("--back")
    is_listed = f"Job {ran} has run" in said and f"{array}_[2] has" in said
    check("it lists what Crane has run", is_listed, said)
    reasons = slurm(f"squeue -h -S i -j {ran},{owners},{admins} -o %r")
    check_same("holds are as they were", "JobHeldAdmin\nJobHeldUser\nJobHeldAdmin\n", reasons)
    check_same("and partitions", "batch down\ndebug up\ngpu up\n", slurm("sinfo -h -o '%R %a'"))
    check("going back twice does nothing", "as it was" in migrate("--back"))
    check("nor does it move again", "went back" in attempt(CRANE_BIN, "crane migrate").stdout)
    crane("crane down")
    slurm("scontrol update PartitionName=batch State=UP")
    wait_state(slurm, after, "COMPLETED")
    wait("the array", lambda: len(output("log").split()) >= 4)
    check_same("each ran once", "after ran task1 task3", " ".join(sorted(output("log").split())))
    check("a cancelled task stays held", states(slurm, f"{array}_2") == {"PENDING"})


def halfway() -> None:
    """Arrays that have begun, a requeued job, and what cannot be moved as it is."""
    slurm(ACCOUNTS)
    write_script()
    begun = submit(f"-a 1-4%2 -t 60 -w n1 {gated('go$SLURM_ARRAY_TASK_ID')}")
    wait("two tasks", lambda: len(slurm("squeue -h -t R").splitlines()) == 2)
    (WORK / "go1").write_text("1")
    wait_state(slurm, f"{begun}_3", "RUNNING")
    paired = submit(f"-a 1-4 -d aftercorr:{begun} -t 5 --wrap true")
    whole = submit(f"-d afterany:{begun} -t 5 --wrap true")
    requeued = submit(f"-J solo -w n1 -t 60 {gated('again')}")
    wait_state(slurm, requeued, "RUNNING")
    single = submit("-J solo -d singleton -t 5 --wrap true")
    slurm("scontrol update PartitionName=batch State=DOWN")
    parts = submit("-t 5 -o parts -n1 : -t 5 -n2 --wrap 'srun --het-group=1 echo part'")
    forged = submit("-t 5 -J $'x\\nJobId=1 UserId=root(0)|' --comment $'\\n\"|' --wrap true", "bob")
    unclear = submit("-t 5 --mem-bind=none --signal=USR1@5 --export='A=1 --odd' sweep.sh")
    slurm("srun -H -J true -t 5 true </dev/null &>srun.log &", "bob")
    wait("srun", lambda: slurm("squeue -h -n true"))
    for calls in range(1, 200, 3):
        done = migrate_until_killed(f"((calls == {calls}))")
        if not done.returncode:
            break
    check("it survives being killed anywhere", calls > 20 and not done.returncode, done.stdout)
    check("srun's job is listed", "an salloc or srun waits" in done.stdout, done.stdout)
    check("a name forges nothing", crane(f"squeue -h -j {forged} -o %u") == "bob\n")
    record = crane(f"scontrol show job {unclear}")
    check("a doubtful job is held", "JobHeldUser" in record and '"--odd"' in record, record)
    check("others are not", crane("squeue -h -o %r").count("Held") == 1, crane("squeue"))

    stop("slurmd-n2", "slurmd-n3", "slurmd-n4")
    crane("scontrol update PartitionName=batch State=UP")
    crane(f"scontrol update JobId={begun} ReqNodeList=")
    wait_state(crane, parts, "COMPLETED")
    check("a heterogeneous job runs", output("parts") == "part\npart\n", output("parts"))
    (WORK / "go4").write_text("0")
    wait_state(crane, f"{paired}_4", "COMPLETED")
    check("tasks await counterparts", states(crane, f"{paired}_[1-3],{whole}") == {"PENDING"})
    check("a singleton waits for Slurm's job", states(crane, single) == {"PENDING"})
    (WORK / "go2").write_text("0")
    slurm(f"scontrol requeue {requeued}")
    wait_state(slurm, f"{begun}_2", "COMPLETED")
    wait_state(slurm, requeued, "PENDING")
    (WORK / "again").write_text("0")
    migrate()
    wait_state(crane, f"{paired}_2", "COMPLETED")
    check("the array has not ended", states(crane, whole) == {"PENDING"})
    crane("crane down; crane migrate")

    stop("slurmd-n1")
    said = migrate()
    check("a node with a job does not join", "n1" not in joined_nodes(), said)
    slurm("slurmd -N n1 -d $(command -v slurmstepd)")
    (WORK / "go3").write_text("0")
    migrate("--wait")
    stop("slurmd-n1")
    for job in whole, f"{paired}_3", requeued, single:
        wait_state(crane, job, "COMPLETED")
    check("a failed counterpart holds", "NeverSatisfied" in crane(f"squeue -j {paired}_1 -o %r"))
    attempts = crane(f"sacct -nXD -j {requeued} -o State").split()
    check("a requeued job has both attempts", attempts == ["REQUEUED", "COMPLETED"], str(attempts))


def bare() -> None:
    """With no slurmdbd there is no SubmitLine."""
    write_script()
    slurm("scontrol update PartitionName=batch State=DOWN")
    job = submit("-n2 --mem 300 -o out sweep.sh")
    view = "squeue -o '%i %j %C %m %l'"
    before = slurm(view)
    saving = "SuspendProgram=/bin/true\nResumeProgram=/bin/true\nSuspendTime=60\n"
    (WORK / "saving.conf").write_text(f"Include /etc/slurm/slurm.conf\n{saving}")
    said = attempt(CRANE_BIN, f"crane migrate --conf {WORK}/saving.conf").stdout
    check("it does not save power beside Slurm", "SuspendTime to INFINITE" in said, said)
    said = migrate()
    check("it is listed", f"Job {job} is moved, and held" in said, said)
    check_same("it has what Slurm shows", before, crane(view))
    stop("slurmd-n1")
    crane("scontrol update PartitionName=batch State=UP")
    crane(f"scontrol release {job}", "alice")
    wait_state(crane, job, "COMPLETED")
    check("it writes where it was to", output("out").startswith(f"{job}|"), output("out"))


def many() -> None:
    """More than a page of each kind."""
    slurm(ACCOUNTS)
    write_script()
    slurm("for i in {1..1100}; do sbatch -QH --wrap true; done; scancel -u alice", "alice")
    slurm("scontrol update PartitionName=batch State=DOWN")
    slurm("for i in {1..2100}; do sbatch -Q sweep.sh $i 'a b'; done", "bob")
    wait("the records", lambda: len(slurm(SACCT).splitlines()) == 1101)
    before = take_views(slurm, [SACCT, SQUEUE])
    said = migrate()
    check("none is held", "2100 of 2100 moved, of which 0" in said, said)
    for view, text in before.items():
        check_same(view[:30], text, crane(view))


if __name__ == "__main__":
    story = {one.__name__: one for one in (forward, back, halfway, bare, many)}[sys.argv[2]]
    story()
    sys.exit(bool(failures))
