"""The manual pages and the completion."""

import re
import shlex
import subprocess

import pytest

from harness import PREFIX, SOURCE

MANUAL = PREFIX / "share" / "man"
PAGES = {path.name: path.read_text() for path in MANUAL.glob("man?/*")}
COMMANDS = {
    f"{path.name}.{section}": path
    for folder, section in (("bin", 1), ("sbin", 8))
    for path in (PREFIX / folder).glob("[a-z]*")
}


def plain(page):
    return re.sub(r"\\f[BIR]|\\[:&]", "", PAGES[page]).replace(r"\-", "-")


def test_every_command_has_a_page_with_its_options(shell):
    assert len(COMMANDS) > 50 and not COMMANDS.keys() - PAGES.keys()
    for page, path in COMMANDS.items():
        done = shell.run(path, "--help")
        rows = re.findall(r"(?m)^(?:  | {6})((?:-\w, )?--?\w[\w-]*)", done.stdout + done.stderr)
        assert re.findall(r"(?m)^\.TP\n((?:-\w, )?--?\w[\w-]*)", plain(page))[: len(rows)] == rows
        assert "a command of Crane" not in PAGES[page], f"give {page} a summary in pages.ini"


def test_every_verb_of_crane_has_a_page(shell):
    verbs = re.findall(r"(?m)^  (\w+) ", shell.out("crane", "--help"))
    assert "why" in verbs and not {f"crane-{verb}.1" for verb in verbs} - PAGES.keys()


def test_every_key_is_on_the_page_of_a_file():
    files = "cluster_keys.c", "record_keys.c", "dbd.c"
    sources = [(SOURCE / "src/compat/slurm/conf" / file).read_text() for file in files]
    row = r'(?:HONOURED|NEEDLESS|UNSUPPORTED|ALIAS)\("(\w+)"'
    keys = set(re.findall(row, "".join(sources)))
    words = set(re.findall(r"\w+", " ".join(plain(page) for page in PAGES if page[-1] == "5")))
    assert len(keys) > 300 and not keys - words


def test_what_the_tables_say_reaches_the_pages():
    assert ".TP\n-A, --account=NAME\nCharge this account.\n" in plain("sbatch.1")
    assert ".TP\nSBATCH_PARTITION\nAs --partition.\n" in plain("sbatch.1")
    assert '.TP\n-o "FIELD[:[-][WIDTH]]..."\nChoose the columns.\n' in plain("bhosts.1")
    assert re.search(r"\nKillWait=SECONDS\nThe time .* The default is 30\.", plain("slurm.conf.5"))
    assert re.search(r"\nNot needed: .*TCPTimeout", plain("slurm.conf.5"))
    assert "\nConstrainCores=YES|NO\nA job or step can" in plain("cgroup.conf.5")


def test_references_lead_to_pages():
    for page, text in PAGES.items():
        named = re.findall(r"\\fB([\w.\\-]+)\\fR\((\d)\)", text)
        found = {f"{name}.{section}".replace("\\", "") for name, section in named}
        assert found and not found - PAGES.keys(), page


def test_groff_has_no_complaint():
    command = ["groff", "-man", "-Tutf8", "-ww", "-z", *MANUAL.glob("man?/*")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def complete(place, line):
    script = f"""shopt -s extglob; . {shlex.quote(str(SOURCE / "contribs/completion/crane"))}
        COMP_LINE=$1 COMP_POINT=${{#1}} COMP_WORDS=("${{1%% *}}")
        _crane; printf '%s\\n' "${{COMPREPLY[@]}}" """
    return place.out("bash", "-c", script, "bash", line).split()


@pytest.mark.parametrize(
    "line, expected",
    [
        ("sbatch --mem-p", "--mem-per-cpu= --mem-per-gpu="),
        ("sbatch --exclus", "--exclusive --exclusive="),
        ("sbatch job.s", ""),
        ("bsub -cw", "-cwd"),
        ("craned --fore", "--foreground"),
        ("crane wh", "why"),
        ("crane down --can", "--cancel"),
        ("scontrol -d requ", "requeue requeuehold"),
        ("sacctmgr show as", "association"),
        ("badmin qc", "qclose"),
    ],
)
def test_completing_options_and_verbs(shell, line, expected):
    assert sorted(complete(shell, line)) == expected.split()


def test_completing_from_the_cluster(cluster):
    job = cluster.submit("--hold", "--wrap", "true")
    cluster.env["CRANE_COMPLETION_WAIT"] = 60
    for line in "sbatch -p ", "sbatch --partition=b", "srun --partition b", "bsub -q ":
        assert complete(cluster, line) == ["batch"]
    assert complete(cluster, "srun -w n1,") == ["n1,n1", "n1,n2"]
    assert complete(cluster, "scontrol update NodeName=") == ["n1", "n2"]
    for line in "scancel ", "scontrol release ", "crane why ", "squeue --jobs=":
        assert complete(cluster, line) == [str(job)]
