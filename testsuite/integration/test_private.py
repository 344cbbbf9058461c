"""PrivateData, on the routes that the conformance cases do not take."""

import pytest

from rest_client import Api

EVERYTHING = "PrivateData=accounts,events,jobs,nodes,partitions,reservations,usage,users"
ACCOUNTING = "AccountingStorageType=accounting_storage/slurmdbd"


@pytest.mark.root
def test_nothing_of_another_user_or_of_a_node_shows(make_cluster):
    api = Api(make_cluster, f"{EVERYTHING}\n{ACCOUNTING}", tcp=True)
    cluster = api.cluster
    cluster.out("sacctmgr", "-i", "add", "account", "secret_account,open")
    cluster.out("sacctmgr", "-i", "add", "user", "alice", "account=secret_account")
    cluster.out("sacctmgr", "-i", "add", "user", "bob", "account=open")
    reservation = "reservationname=secret_time starttime=now+1day duration=9 users=alice nodes=n2"
    cluster.out("scontrol", "create", "reservation", *reservation.split())
    cluster.out("scontrol", "update", "node=n2", "state=drain", "reason=secret_fault")
    cluster.out("bgadd", "/secret_group", user="alice")
    script = "srun -J secret_step sleep 1000"
    job = cluster.submit("-J", "secret_job", "--wrap", script, user="alice")
    cluster.wait_state(job, "RUNNING")

    commands = f"""squeue -a -tall -o%j; squeue -s -o%j; squeue --json; scontrol show job {job}
        scontrol show node; scontrol show reservation; scontrol show assoc_mgr; sinfo -R; sinfo -T
        sacct -a -P; sacct -j {job} -P; sacctmgr -P show assoc; sacctmgr -P show account
        sacctmgr -P show event; sacctmgr -P show transaction; sshare -a -P; crane why {job}
        bjobs -u all -w; bjobs -l {job}; bhist -u all -a -w; bhosts -l; brsvs -w; bjgroup"""
    paths = f"""slurm/jobs slurm/job/{job} slurm/nodes slurm/reservations slurm/shares slurmdb/jobs
        slurmdb/job/{job} slurmdb/accounts slurmdb/associations slurmdb/users"""

    def seen_by(user):
        token = {"X-SLURM-USER-TOKEN": api.token(user=user)}
        seen = {path: str(api.ask("GET", path, headers=token, tcp=True)) for path in paths.split()}
        for command in commands.replace("\n", ";").split(";"):
            done = cluster.run(*command.split(), user=user)
            seen[command.strip()] = done.stdout + done.stderr
        return {route for route, text in seen.items() if "secret" in text}

    assert seen_by("bob") == set()
    assert "secret_job" in cluster.out("squeue", "--json", user="alice")
    assert len(seen_by(None)) >= 28
