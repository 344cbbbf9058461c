"""crane sim's power model, its ways of saving power, and thinning."""

import json

import pytest

from test_sim import random_jobs, simulate, swf

MODEL = "busy=200,idle=100,off=10,boot=120,boot_time=100,shutdown=50,shutdown_time=20"
FIRST, LATE = (0, 1000, 1, 1000), (5000, 1000, 2, 1000)


def joules(figures, key="energy_kwh"):
    return pytest.approx(figures[key] * 3.6e6, abs=200)


def test_energy_is_what_the_model_gives(shell):
    trace = swf(FIRST, LATE, cpus=2)
    on, fixed = simulate(shell, trace, "--power-model", MODEL, "--power", "on,Fixed: 299")
    assert joules(on) == 3000 * 200 + 9000 * 100
    assert joules(on, "energy_floor_kwh") == 3000 * 200 + 9000 * 10
    assert (fixed["power"], fixed["node_boots"], fixed["max_wait_s"]) == ("fixed:299", 2, 100)
    off = (5000 - 300 - 20) + (5000 - 1300 - 20)
    assert joules(fixed) == 3000 * 200 + 600 * 100 + 40 * 50 + off * 10 + 200 * 120


def test_nodes_are_on_unless_that_is_changed(shell):
    plain = simulate(shell, swf(FIRST, LATE, cpus=2))
    assert (plain["power"], plain["node_boots"]) == ("on", 0)
    assert joules(plain) == 3000 * 190 + 9000 * 95


def test_a_forecast_saves_nearly_as_much_as_no_reserve_with_less_wait(shell):
    made_up = ["--jobs=400", "--cpus=16", "--load=10", "--policy=easy", "--json"]
    text = shell.out("crane", "sim", *made_up, "--power=on,fixed:30,forecast:30")
    on, fixed, forecast = json.loads(text)
    assert on["jobs"] == fixed["jobs"] == forecast["jobs"] == 400
    assert forecast["energy_floor_kwh"] < forecast["energy_kwh"] < 1.15 * fixed["energy_kwh"]
    assert forecast["energy_kwh"] < on["energy_kwh"] / 2
    assert on["mean_wait_s"] < forecast["mean_wait_s"] < fixed["mean_wait_s"]


def test_a_site_s_own_rules_are_followed(make_cluster):
    conf = "SuspendTime=10\nSuspendExcNodes=n1\nResumeTimeout=5"
    site = make_cluster(conf, files={"crane.conf": "PowerReserve=0\n"}, start=False)
    figures = simulate(site, swf((0, 10, 1, 10), (9000, 10, 8, 10)), "--conf", site.conf)
    assert (figures["power"], figures["node_boots"], figures["max_wait_s"]) == ("forecast", 1, 150)


def test_a_trace_is_thinned_to_a_load(shell):
    trace = swf(*random_jobs(1, 300), cpus=64)
    whole = simulate(shell, trace)
    runs = [simulate(shell, trace, "--load=10", "--seed", seed) for seed in (1, 1, 2)]
    assert whole["utilisation"] > 0.5 and runs[0] == runs[1] != runs[2]
    assert all(0.1 <= run["utilisation"] < 0.13 for run in runs)


@pytest.mark.parametrize(
    "options, said",
    [
        ("--power=sometimes", "--power takes on, fixed[:SECONDS] and forecast[:SECONDS]"),
        ("--power=on:5", 'not "on:5"'),
        ("--power=fixed:soon", "fixed takes a number"),
        ("--power-model=volts=5", 'has no "volts"'),
        ("--power-model=idle=-1", "idle takes a number"),
        ("--power-reserve=5", "is for --power forecast"),
        ("--power=on --node-cpus=3", "equal nodes"),
        ("--power=on,fixed,forecast -p easy,fifo,sjbf", "make 9 replays"),
        ("--load=90", "this one's load is 25.0%"),
    ],
)
def test_bad_options_are_named(shell, options, said):
    shell.write("trace", swf(FIRST, LATE, cpus=2))
    done = shell.run("crane", "sim", "--trace", "trace", *options.split())
    assert done.returncode and not done.stdout and said in done.stderr
