// The cluster at a glance. In a summary, whatever is zero is left out.
import { successive, watch } from "./api.js";
import { chart, roundUp } from "./chart.js";
import { badge, bar, card, choice, empty, h, notice, show, table } from "./dom.js";
import { count, link, number, percent, size } from "./format.js";
import { mapCard } from "./map.js";

const PERIODS = [[900, "15 min"], [3600, "Hour"], [21600, "6 hours"], [86400, "Day"]];

const tile = (label, href, value, detail, meter) =>
  h("a.tile", { href }, h("span.label", label), h("strong", value), meter, h("span.muted", detail));

const useTile = (label, kind, used = 0, all = 0, write = number) =>
  all > 0 && tile(label, link("nodes"), percent(used / all), `${write(used)} of ${write(all)}`, bar(used / all, kind));

function tiles({ cluster: { jobs = {}, total = {} }, only_own_jobs: isOwn, problem }) {
  const whose = isOwn ? "Your jobs" : "Jobs";
  const wanted = [count(jobs.pending_cpus, "CPU"), jobs.pending_gpus && count(jobs.pending_gpus, "GPU")];
  const waiting = jobs.pending_cpus ? `for ${wanted.filter(Boolean).join(", ")}` : jobs.held ? `${number(jobs.held)} held` : "none waits";
  return [
    problem && notice(`The cluster takes no jobs now: ${problem}`, "bad"),
    h("div.tiles",
      tile(`${whose} running`, link("jobs", { state: "running" }), number(jobs.running),
        jobs.suspended ? `${number(jobs.suspended)} suspended` : `${number(jobs.ended)} ended lately`),
      tile(`${whose} waiting`, link("jobs", { state: "pending" }), number(jobs.pending), waiting),
      useTile("CPUs allocated", "cpu", total.used_cpus, total.cpus),
      useTile("Memory allocated", "memory", total.used_memory_mib, total.memory_mib, size),
      useTile("GPUs allocated", "gpu", total.used_gpus, total.gpus)),
  ];
}

function charts({ history = {}, cluster: { total = {} } }) {
  const series = (name, kind, points) => points?.length > 1 && { name, kind, points };
  const use = [series("CPUs", "cpu", history.cpu_permilles), series("Memory", "memory", history.memory_permilles),
    total.gpus && series("GPUs", "gpu", history.gpu_permilles)].filter(Boolean);
  const jobs = [series("Running", "running", history.running), series("Waiting", "pending", history.pending)].filter(Boolean);
  const times = { end: history.end_time, step: history.step };
  if (!use.length && !jobs.length) return empty("Nothing to draw yet", "The controller takes samples from the time that it starts.");
  return h("div.charts",
    use.length > 0 && chart({ series: use, ...times, top: 1000, write: (value) => percent(value / 1000) }),
    jobs.length > 0 && chart({ series: jobs, ...times, top: roundUp(Math.max(...jobs.flatMap(({ points }) => points))), write: number }));
}

export const share = (used = 0, all = 0, kind, write = number) =>
  all > 0 && h("span.share", bar(used / all, kind), `${write(used)} / ${write(all)}`);

function queue({ partitions = [], hides_partitions: isHidden, hides_nodes: hidesNodes, cluster }) {
  if (isHidden) return notice("This cluster shows its partitions only to administrators.");
  if (!partitions.length) return empty("No partitions", "Jobs need one to run in.");
  const jobs = (state) => (row) => h("a", { href: link("jobs", { state, partition: row.partition }) }, number(row.jobs?.[state]));
  return table("Partitions", [
    ["Partition", (row) => [h("b", row.partition), !row.is_up && [" ", badge("not up", "bad")]]],
    ["Running", jobs("running"), "number"],
    ["Waiting", jobs("pending"), "number"],
    !hidesNodes && ["Nodes", (row) => h("a", { href: link("nodes", { partition: row.partition }) }, number(row.total?.nodes)), "number.wide"],
    !hidesNodes && ["CPUs", ({ total = {} }) => share(total.used_cpus, total.cpus, "cpu")],
    cluster.total?.gpus && ["GPUs", ({ total = {} }) => share(total.used_gpus, total.gpus, "gpu"), "wide"],
  ].filter(Boolean), partitions, (row) => row.partition);
}

const gpuCard = ({ cluster: { gpus } }) => gpus && card("GPUs", null, table("GPUs", [
  ["Type", (row) => h("b", row.type ?? "gpu")],
  ["Allocated", (row) => share(row.used, row.total, "gpu")],
  ["Free", (row) => number(row.idle), "number"],
], gpus, (row) => row.type));

export function overviewView({ signal, entitle }) {
  const [top, history, tables] = [h("div"), h("div"), h("div.pair")];
  const nextSignal = successive(signal);
  const follow = (seconds) => watch(top, { name: "summary", values: { seconds }, signal: nextSignal() }, (summary) => {
    show(history, charts(summary));
    show(tables, card("Queue", null, queue(summary)), gpuCard(summary));
    return tiles(summary);
  });
  entitle("Overview");
  follow(3600);
  return [h("h1.unseen", "Overview"), top, mapCard(signal), card("Use over time", choice("Period", PERIODS, 3600, follow), history), tables];
}
