"""Clusters whose configuration names shell scripts, and what their nodes show."""

from harness import wait_until


def scripted(make_cluster, conf="", start=True, files=None, nodes=None, partitions=None, **scripts):
    """Each further argument is a key of slurm.conf, with the text of its script.

    The scripts run in the working directory. In `conf` and `files`, {dir} is the cluster's.
    """
    shape = {name: value for name, value in (("nodes", nodes), ("partitions", partitions)) if value}
    cluster = make_cluster(start=False, **shape)
    lines = [conf.format(dir=cluster.dir)]
    for key, text in scripts.items():
        lines.append(f"{key}={write_script(cluster, key, text)}")
    files = {name: text.format(dir=cluster.dir) for name, text in (files or {}).items()}
    cluster.configure("\n".join(lines), files=files, **shape)
    if start:
        cluster.up()
    return cluster


def write_script(cluster, name, text):
    head = f"#!/bin/sh\nPATH={cluster.env['PATH']}\ncd {cluster.work}\n"
    return cluster.write(name, f"{head}{text}\n", 0o755)


def until(name):
    return f"until [ -e {name} ]; do sleep 0.05; done"


def node_state(cluster, node):
    return cluster.out("sinfo", "-h", "-p", "batch", "-n", node, "-o", "%T|%E")


def wait_node(cluster, node, state, reason="none"):
    try:
        wait_until(lambda: node_state(cluster, node) == f"{state}|{reason}", f"{node} is {state}")
    except AssertionError as failure:
        raise AssertionError(f"{failure}; it is {node_state(cluster, node)}") from None


def wait_lines(cluster, name, count):
    path = cluster.work / name
    wait_until(lambda: path.exists() and path.read_text().count("\n") >= count, f"lines in {name}")
    return path.read_text().splitlines()


def wait_why(cluster, job, words):
    wait_until(lambda: words in cluster.out("crane", "why", job), f"crane why says {words}")
