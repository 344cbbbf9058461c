// One job: why it stands so, its use against its request, its steps and its output.
import { get, successive, watch } from "./api.js";
import { bar, card, empty, facts, h, notice, show, table } from "./dom.js";
import { count, duration, link, moment, number, percent, size } from "./format.js";
import { jobButtons, mayManage, stateBadge } from "./jobs.js";
import { outputCard } from "./output.js";

const details = (job) => facts([
  ["User", job.user],
  ["Account", job.account],
  ["Partition", job.partition],
  ["QOS", job.qos],
  ["Submitted", moment(job.submit_time)],
  [job.is_waiting ? "Begins after" : "Started", moment(job.start_time)],
  [job.has_ended ? "Ended" : "Ends by", !job.is_waiting && moment(job.end_time)],
  ["Time limit", job.time_limit ? duration(job.time_limit) : "none"],
  ["Priority", job.is_waiting && number(job.priority)],
  ["Nodes", job.node_count === 1 && job.nodes ? h("a", { href: link("node", { name: job.nodes }) }, job.nodes) : job.nodes],
  ["Exit code", job.has_ended && job.nodes && job.exit_code],
  ["Restarts", job.restarts > 0 && job.restarts],
  ["Depends on", job.dependency],
  ["Asked for", job.requested.replaceAll(",", ", ")],
  ["Given", job.allocated !== job.requested && job.allocated.replaceAll(",", ", ")],
  ["Image", job.image],
  ["Directory", job.directory],
  ["Command", job.command],
  ["Comment", job.comment],
]);

const gauge = (label, kind, fraction, text) => h("div.gauge",
  h("b", label), h("span.number", fraction === null ? "" : percent(fraction)), bar(fraction, kind), h("span.muted", text));

function use(job, steps) {
  if (!job.nodes || job.is_waiting) return empty(job.has_ended ? "It never ran" : "It has not started", `It asks for ${count(job.cpus, "CPU")} on ${count(job.node_count, "node")}.`);
  const all = (key) => steps.map((step) => step[key]).filter((value) => value !== undefined);
  const sum = (key) => all(key).reduce((total, value) => total + value, 0);
  const unknown = job.has_ended ? "not measured" : job.is_own ? "not yet measured" : "measured once it ends";
  const measured = (label, kind, key, used, given, text) =>
    all(key).length ? gauge(label, kind, given ? used / given : null, text) : gauge(label, kind, null, unknown);
  const busy = (label, kind, key, used, given, when) =>
    measured(label, kind, key, used, given, `${number(used, 1)} busy of ${number(given)}, ${when}`);
  const [seconds, peak] = [Math.max(job.run_time, 1), Math.max(...all("memory_mib"))];
  return h("div.gauges",
    gauge("Time", "pending", job.time_limit ? job.run_time / job.time_limit : null,
      `${duration(job.run_time)}${job.time_limit ? ` of ${duration(job.time_limit)}` : ", with no limit"}`),
    busy("CPUs", "cpu", "cpu_time", sum("cpu_time") / seconds, job.cpus, "on average"),
    measured("Memory", "memory", "memory_mib", peak, job.memory_mib, `${size(peak)}${job.memory_mib ? ` of ${size(job.memory_mib)}` : ""}, in its largest step`),
    job.gpus > 0 && (all("gpus_busy").length
      ? busy("GPUs", "gpu", "gpus_busy", sum("gpus_busy"), job.gpus, "now")
      : busy("GPUs", "gpu", "gpu_time", sum("gpu_time") / seconds, job.gpus, "on average")));
}

const stepTable = ({ steps, is_cut: isCut }) => steps.length ? [
  table("Steps", [
    ["Step", (step) => step.id],
    ["Name", (step) => step.name, "name"],
    ["State", stateBadge],
    ["Nodes", (step) => step.nodes, "name.wide"],
    ["CPUs", (step) => number(step.cpus), "number.wide"],
    ["Time", (step) => duration(step.run_time), "number"],
    ["CPU time", (step) => step.cpu_time !== undefined && duration(step.cpu_time), "number.wide"],
    ["Memory", (step) => step.memory_mib !== undefined && size(step.memory_mib), "number.wide"],
    ["Exit code", (step) => step.exit_code, "number.wide"],
  ], steps, (step) => step.id),
  isCut && notice(`These are the first ${steps.length}. sacct lists them all.`),
] : empty("No steps", "None has begun, or accounting has not kept them.");

// `crane why` gives a heading, indented causes and, under another heading, remedies.
const explanation = ({ text }) => h("div.why", text.split("\n").map((line) =>
  h(line.startsWith(" ") ? "p" : "p.lead", line.trim())));

function scriptCard(values) {
  const text = h("div");
  const load = () => get("script", values).then(
    (answer) => show(text, h("pre", { tabindex: 0 }, answer.script), answer.is_cut && notice("The rest is not shown.")),
    (error) => show(text, notice(error.message, "bad")));
  return h("details.card", h("summary", { onclick: load }, "Script"), text);
}

export function jobView({ values: { id, ref }, signal, entitle }) {
  const values = { id, ref };
  const [head, body] = [h("div"), h("div.view", { hidden: true })];
  const [why, about, usage, steps, output, script] = Array.from({ length: 6 }, () => h("div"));
  const run = h("div.view", output, card("Steps", null, steps));
  const [nextSignal, nextOutputSignal] = [successive(signal), successive(signal)];
  let job, stage, stepList = [], attempt;
  // What is costly is asked for anew only when the job has come to another stage, or seldom.
  function followStage() {
    const own = nextSignal();
    if (job.is_live) watch(why, { name: "why", values, signal: own, every: () => (job.has_ended ? Infinity : job.is_waiting ? 30000 : 15000) }, explanation);
    else show(why, h("p.muted", "The controller has forgotten this job. The rest is from accounting."));
    watch(steps, { name: "steps", values: (last) => ({ ...values, measure: last && 1 }), signal: own, every: () => (job.has_ended || job.is_waiting ? Infinity : 3000) }, (answer) => {
      show(usage, use(job, (stepList = answer.steps)));
      return stepTable(answer);
    });
    run.hidden = job.is_waiting || !job.nodes;
    if (!run.hidden && attempt !== job.restarts) {
      attempt = job.restarts;
      output.replaceChildren(outputCard(values, () => job, nextOutputSignal()));
    }
    if (!script.firstChild && job.has_script && job.is_live && mayManage(job)) script.append(scriptCard(values));
  }
  body.append(h("div.pair.even", card("Status", null, why), card("Use against request", null, usage)),
    run, card("Details", null, about), script);
  entitle(`Job ${id}`);
  watch(head, { name: "job", values, signal, every: (answer) => (answer.has_ended ? 30000 : 2000) }, (answer) => {
    job = answer;
    body.hidden = false;
    const now = [job.state, job.reason, job.restarts, job.is_live].join();
    if (now !== stage) followStage();
    stage = now;
    show(about, details(job));
    show(usage, use(job, stepList));
    return h("div.title", h("h1", h("span.muted", `Job ${job.label} `), job.name, " ", stateBadge(job)), jobButtons(job));
  });
  return [h("a.back", { href: link("jobs") }, "← Jobs"), head, body];
}
