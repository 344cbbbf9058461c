"""crane top, in a pseudo-terminal. tmux says what the screen shows."""

import re

import pytest
from harness import PREFIX, wait_until

NODES = "NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:big:2\nNodeName=n2 CPUs=4 RealMemory=4000"
PARTITIONS = "PartitionName=batch Nodes=ALL Default=YES\nPartitionName=gpu Nodes=n1"
GRES = {"gres.conf": "NodeName=n1 Name=gpu Type=big File=/dev/null,/dev/zero\n"}


class Terminal:
    def __init__(self, cluster, command="crane top -i 1", user=None):
        self.cluster, self.user = cluster, user
        script = f"{command}; echo status $?; stty -a; sleep 600"
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", 100, "-y", 30, "sh", "-c", script)

    def tmux(self, *words):
        socket = self.cluster.work / f"tmux-{self.user}"
        return self.cluster.out("tmux", "-u", "-S", socket, *words, user=self.user)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def shows(self, *patterns, without="(?!)"):
        def matches():
            self.screen = self.tmux("capture-pane", "-p")
            found = all(re.search(pattern, self.screen, re.M) for pattern in patterns)
            return found and not re.search(without, self.screen, re.M)

        try:
            wait_until(matches, patterns)
        finally:
            print(self.screen)


@pytest.mark.essential
def test_the_glance_follows_the_cluster_at_any_size(make_cluster):
    cluster = make_cluster("GresTypes=gpu", NODES, PARTITIONS, GRES)
    terminal = Terminal(cluster)
    terminal.shows("0 running, 0 pending", "2 idle", "No job runs")
    cluster.submit("-J", "\x1b[2Jx\ny", "-p", "gpu", "-c2", "--gres=gpu:1", "--wrap", "sleep 600")
    cluster.submit("-J", "日本%s\u202e", "-H", "--array=1-3", "--wrap", "true")
    cluster.out("scontrol", "update", "node=n2", "state=drain", "reason=x")
    terminal.press("r")
    glance = ["1 running, 0 pending, 3 held", "25% 2/8", "big 1/2", "▄ n1 +D n2", r"^gpu +up +0/1"]
    terminal.shows(*glance, r"^1 +root +gpu +\\x1b\[2Jx\\ny +R", r"^2_\[1-3\].* 日本%s\? +PD")
    for columns, rows in (1, 1), (7, 3), (200, 2), (3, 60), (40, 14):
        terminal.resize(columns, rows)
        terminal.press("2", "3", "4", "?", "1")
    terminal.shows("1 running", "▄ n1", "^JOB +USER", without="PARTITION")
    terminal.resize(100, 30)
    terminal.shows(*glance)
    terminal.press("p", "p", "m", "m", "m")
    terminal.shows("partition gpu", "50% 2/4", "by allocated GPUs", without="n2|PD")
    cluster.kill()
    terminal.shows("OUT OF DATE: no controller answers", "1 running")
    cluster.up()
    terminal.shows("1 running", without="OUT OF DATE")
    terminal.press("q")
    terminal.shows("status 0", " icanon", " echo ")


def test_a_large_cluster_fits_and_scrolls_in_ascii(make_cluster):
    nodes = "NodeName=n1 CPUs=4 RealMemory=4000\nNodeName=r[0001-5000] CPUs=4 State=FUTURE"
    cluster = make_cluster(nodes=nodes)
    for number in range(40):
        cluster.submit("-H", "-J", f"é{number}", "--wrap", "true")
    terminal = Terminal(cluster, "LC_ALL=C crane top")
    terminal.shows("5000 future", r"\d+ to a cell", r"^r4\d+ f+$", r" \?0 ")
    assert terminal.screen.isascii()
    terminal.press("2")
    terminal.shows(r"^n1 +\.f{89}$", without="to a cell")
    terminal.press("End")
    terminal.shows("^r4950 f{51}$")
    terminal.press("4", "NPage")
    terminal.shows(r" \?39 ", without=r" \?0 ")


def test_private_data_is_kept(make_cluster):
    cluster = make_cluster("PrivateData=jobs,nodes,partitions")
    for user in "alice", "bob", "bob":
        cluster.submit("-H", "--wrap", "true", user=user)
    terminal = Terminal(cluster, user="alice")
    terminal.shows("My jobs 0 running, 0 pending, 1 held", "only to operators", without="bob|n1")
    terminal.press("2", "m", "p", "3")
    terminal.shows("Partitions are shown only to operators")


@pytest.mark.parametrize(
    "command, words",
    [
        ("crane top | cat", "needs a terminal"),
        ("TERM=dumb crane top", 'type "dumb"'),
        ("TERM=nonesuch crane top", 'type "nonesuch"'),
        ("crane top -p nope", 'no partition "nope"'),
        ("crane top -i 0", "from 1 to 3600"),
    ],
)
def test_what_it_cannot_do_is_said(cluster, command, words):
    Terminal(cluster, command).shows(words, " icanon")


def test_it_ends_with_its_terminal(cluster):
    terminal = Terminal(cluster, "trap '' HUP; crane top")
    terminal.shows("2 idle")
    terminal.tmux("kill-session")
    wait_until(lambda: "crane-top" not in cluster.programs().values())


@pytest.mark.essential
def test_no_other_subcommand_loads_ncurses(shell):
    assert "ncurses" in shell.out("ldd", PREFIX / "lib/crane/crane-top")
    assert not re.search("ncurses|tinfo", shell.out("ldd", PREFIX / "bin/crane"))
