"""Run-time prediction on a live cluster: learning, order, advice and outside predictors."""

import http.server
import json
import threading

import pytest

from harness import wait_until

GATE = "until [ -e {0} ]; do sleep 0.05; done"
ONE_NODE = "NodeName=n1 CPUs=1 RealMemory=8000"


def predicting(make_cluster, lines, **files):
    return make_cluster(nodes=ONE_NODE, files={"crane.conf": lines, **files}, start=False)


def predicted(site, job):
    """In seconds."""
    text = site.out("squeue", "-hj", job, "-O", "TimePredicted").strip()
    return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def teach(site, *options):
    site.submit("--array=1-5", *options)
    site.wait_empty()


def test_what_is_learnt_is_shown_and_outlives_the_controller(make_cluster):
    site = predicting(make_cluster, "SchedulingPolicy=predictive\nSnapshotAfter=1\n")
    site.up()
    quick = ["-t", "600", "-J", "quick7", "--wrap", "true"]
    teach(site, *quick)
    blocker = site.submit("-t", "600", "-J", "blocker", "--wrap", GATE.format("go"))
    site.wait_state(blocker, "RUNNING")
    site.restart()
    fast = site.submit(*quick)
    assert 0 < predicted(site, fast) < 300
    assert "It is predicted to run for 00:0" in site.out("crane", "why", fast)
    heading, line = site.out("squeue", "--start", "-j", fast).splitlines()
    assert heading.split()[5:8] == ["START_TIME", "PREDICTED", "NODES"]
    assert line.split()[5] != "N/A"


def test_the_queue_is_in_order_of_predicted_time(make_cluster):
    site = predicting(make_cluster, "SchedulingPolicy=predictive\n")
    site.up()
    blocker = site.submit("-t", "600", "--wrap", GATE.format("go"))
    site.wait_state(blocker, "RUNNING")
    jobs = [site.submit("-t", t, "--wrap", f"echo {t} >> order") for t in ("300", "20", "100")]
    assert [predicted(site, job) for job in jobs] == [16200, 1080, 5400]
    why = site.out("crane", "why", jobs[0])
    assert "It is behind 2 waiting jobs" in why and "It will be overdue at about" in why
    site.write("go", "")
    site.wait_empty()
    assert site.read("order").split() == ["20", "100", "300"]


@pytest.mark.parametrize("patience, longest_wait", [("60", 3899), ("5", 599)])
def test_an_overdue_job_goes_first(make_cluster, patience, longest_wait):
    site = predicting(make_cluster, f"PredictionPatience={patience}\n")
    short = [(at, 300, 300) for at in range(0, 7200, 300)]
    jobs = sorted([(0, 300, 300), (1, 60, 7200), *short])
    rows = [f"1 {at} 0 {run} 1 -1 -1 1 {limit} -1 1 {limit}{' -1' * 6}" for at, run, limit in jobs]
    site.write("trace", "\n".join(rows))
    out = site.out("crane", "sim", "-t", "trace", "-f", site.conf, "-p", "predictive", "--json")
    assert json.loads(out)["max_wait_s"] == longest_wait


def test_a_job_that_outlives_its_prediction_runs_on(make_cluster):
    site = predicting(make_cluster, "Prediction=YES\n")
    site.up()
    options = ["-t", "600", "--wrap", GATE.format("go")]
    site.write("go", "")
    teach(site, *options)
    (site.work / "go").unlink()
    job = site.submit(*options)
    wait_until(lambda: "It has outlived its prediction" in site.out("crane", "why", job))
    assert predicted(site, job) >= 60 and site.field(job, "%T") == "RUNNING"


def test_a_request_far_from_its_like_draws_a_warning(make_cluster):
    site = predicting(make_cluster, "Prediction=YES\n")
    site.up()
    teach(site, "-t", "10", "--mem=100", "--wrap", "true")

    def warnings(*options):
        return site.run("sbatch", "-H", *options, "--wrap", "true").stderr

    assert warnings("-t", "10", "--mem=100") == ""
    assert "it asks for 6000 min, and your last 5 jobs" in warnings("-t", "6000", "--mem=100")
    assert "it asks for 7000 MiB" in warnings("-t", "10", "--mem=7000")
    assert warnings("-t", "6000", "--mem=7000", "-J", "other") == ""


def test_a_script_s_memory_is_not_taken_for_that_of_its_steps(make_cluster):
    site = predicting(make_cluster, "Prediction=YES\n")
    site.up()
    teach(site, "-t", "10", "--mem=7000", "--wrap", "srun true")
    said = site.run("sbatch", "-Ht", "6000", "--mem=7000", "--wrap", "srun true").stderr
    assert "it asks for 6000 min" in said and "MiB" not in said


def test_nothing_is_predicted_unless_the_site_asks(cluster):
    job = cluster.submit("-H", "-t", "60", "--wrap", "true")
    assert "predicted" not in cluster.out("crane", "why", job)
    assert "PREDICTED" not in cluster.out("squeue", "--start")


def test_a_program_is_given_like_jobs_and_may_hang_or_be_wrong(make_cluster):
    site = predicting(make_cluster, "PredictorProgram=work/predict\nPredictorTimeout=600\n")
    script = f"""#!/bin/sh
        cd {site.work}; cat > question.$$
        case $(jq -r .name question.$$) in
        hangs) echo > hanging; exec sleep 600 ;;
        wrong) echo soon ;;
        asked) mv question.$$ question; echo 777 ;;
        *) echo 1 ;;
        esac"""
    site.write("predict", script, mode=0o755)
    site.up()
    site.submit("-H", "-J", "hangs", "--wrap", "true")
    site.wait_file("hanging")
    for name in "asked1", "unlike":
        site.wait_state(site.submit("-t", "60", "-J", name, "--wrap", "true"), "COMPLETED")
    wrong = site.submit("-H", "-t", "60", "-J", "wrong", "--wrap", "true")
    job = site.submit("-H", "-t", "60", "-J", "asked", "--wrap", "true")
    wait_until(lambda: predicted(site, job) == 777)
    question = json.loads(site.read("question"))
    assert "true" in question["script"] and question["time_limit_s"] == 3600
    assert [past["name"] for past in question["similar_jobs"]] == ["asked1", "unlike"]
    assert "by the site's predictor" in site.out("crane", "why", job)
    wait_until(lambda: f'the predictor gave "soon" for job {wrong}' in site.log())


@pytest.fixture
def model():
    """A stand-in for a server of chat completions."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            fails = '"fails"' in body["messages"][1]["content"]
            answer = {"choices": [{"message": {"content": "Like 3 others.\n**420** "}}]}
            self.send_response(503 if fails else 200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_a_language_model_is_asked_by_url(make_cluster, model):
    url = f"http://127.0.0.1:{model.server_port}/v1/"
    site = predicting(
        make_cluster, f"PredictorURL={url}\nPredictorModel=small\nPredictorKey=work/key\n"
    )
    site.write("key", "sesame\n", mode=0o600)
    site.up()
    job = site.submit("-H", "-t", "60", "--wrap", "true")
    wait_until(lambda: predicted(site, job) == 420)
    path, authorization, body = model.requests[0]
    assert (path, authorization) == ("/v1/chat/completions", "Bearer sesame")
    assert body["model"] == "small"
    failed = site.submit("-H", "-t", "60", "-J", "fails", "--wrap", "true")
    wait_until(lambda: "status 503" in site.log())
    assert predicted(site, failed) == 3240 and "sesame" not in site.log()
