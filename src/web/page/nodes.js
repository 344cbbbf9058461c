// Nodes. The map says which match, and the gateway is asked about one page of those.
import { change, session, successive, watch } from "./api.js";
import { ask, badge, card, empty, facts, field, h, notice, select, show, table } from "./dom.js";
import { count, link, moment, number, size } from "./format.js";
import { filterForm, jobTable, pager, partitionField } from "./jobs.js";
import { readMap, stateName, STATES } from "./map.js";
import { share } from "./overview.js";

const PAGE = 50;

const stateBadge = ({ state, is_out: isOut }) =>
  badge(state, /^(down|fail|inval)|\*$/.test(state) ? "bad" : isOut ? "waits" : /^(mix|alloc|comp)/.test(state) ? "done" : "");

async function drain(name) {
  const reason = await ask({ title: `Drain ${name}?`, text: "Its jobs run on, and it takes no more.", label: "Reason", verb: "Drain" });
  if (reason !== null) await change("nodes", { names: name, action: "drain", reason }, `${name} takes no more jobs.`);
}

const resume = (name) => change("nodes", { names: name, action: "resume" }, `${name} takes jobs again.`);

function nodeButton({ name, is_out: isOut }, kind = "") {
  const text = isOut ? "Resume" : "Drain";
  return session.is_admin && h("div.buttons",
    h(`button.${kind}`, { type: "button", "aria-label": `${text} ${name}`, onclick: () => (isOut ? resume : drain)(name) }, text));
}

const nodeTable = (nodes) => table("Nodes", [
  ["Node", ({ name }) => h("a", { href: link("node", { name }) }, name), "id"],
  ["State", stateBadge],
  ["CPUs", (node) => share(node.used_cpus, node.cpus, "cpu")],
  ["Memory", (node) => share(node.used_memory_mib, node.memory_mib, "memory", size), "wide"],
  ["Load", (node) => number(node.load, 1), "number.wide"],
  ["GRES", (node) => node.gres, "name.wide"],
  ["Reason", (node) => node.reason, "name.wide"],
  [h("span.unseen", "Actions"), (node) => nodeButton(node, "small"), "wide"],
], nodes, (node) => node.name);

function matching(map, { q = "", state, partition }) {
  const places = map.partitions.find(({ name }) => name === partition)?.places ?? [];
  const isInside = new Uint8Array(map.names.length).fill(!partition);
  for (let at = 0; at < places.length; at += 2) isInside.fill(1, places[at], places[at + 1] + 1);
  return map.names.filter((name, at) =>
    isInside[at] && (!state || STATES[map.states[at]] === state) && name.toLowerCase().includes(q.trim().toLowerCase()));
}

export function nodesView({ values: first, signal, entitle }) {
  const [state, list, foot] = [h("div"), h("div"), h("div")];
  const nextSignal = successive(signal);
  let map, shown, values = first, page = 0;
  function draw() {
    const all = matching(map, values);
    const turn = (step) => () => draw((page += step));
    page = Math.max(0, Math.min(page, Math.ceil(all.length / PAGE) - 1));
    const [from, to] = [page * PAGE, Math.min((page + 1) * PAGE, all.length)];
    const names = all.slice(from, to).join();
    show(foot, all.length > PAGE && pager(`${number(from + 1)} to ${number(to)} of ${number(all.length)}`,
      [["Previous", page > 0 && turn(-1)], ["Next", to < all.length && turn(1)]]));
    if (names === shown) return;
    shown = names;
    const own = nextSignal();
    if (names) watch(list, { name: "nodes", values: { names }, signal: own, every: () => 3000 }, ({ nodes }) => nodeTable(nodes));
    else show(list, empty("No node matches", `The cluster has ${count(map.names.length, "node")}.`));
  }
  const filter = (chosen) => {
    [values, page] = [chosen, 0];
    history.replaceState(null, "", link("nodes", values));
    if (map) draw();
  };
  const form = filterForm(filter,
    field("Name", h("input", { type: "search", name: "q", value: first.q }), "grows"),
    field("State", select("state", first.state ?? "", [["", "All"], ...STATES.map((name) => [name, stateName(name)])])),
    partitionField(session.partitions, first.partition));
  entitle("Nodes");
  watch(state, { name: "map", signal, every: () => 5000 }, (answer) => draw((map = readMap(answer))));
  return [h("div.title", h("h1", "Nodes")), h("section.card", form, state, list, foot)];
}

const details = (node) => facts([
  ["CPUs allocated", share(node.used_cpus, node.cpus, "cpu")],
  ["Memory allocated", share(node.used_memory_mib, node.memory_mib, "memory", size)],
  ["Load", number(node.load, 2)],
  ["Reason", node.reason && `${node.reason} (${[node.reason_by, moment(node.reason_time)].filter(Boolean).join(", ")})`],
  ["GRES", node.gres],
  ["GRES in use", node.gres && node.used_gres],
  ["Partitions", node.partitions.join(", ")],
  ["Features", node.features],
  ["Booted", moment(node.boot_time)],
  ["System", node.system],
]);

export function nodeView({ values: { name = "" }, signal, entitle }) {
  const [head, jobs] = [h("div.view"), h("div")];
  entitle(name);
  watch(head, { name: "nodes", values: { names: name }, signal, every: () => 3000 }, ({ nodes: [node] }) => node
    ? [h("div.title", h("h1", node.name, " ", stateBadge(node)), nodeButton(node)), card("Details", null, details(node))]
    : empty("There is no such node", name));
  watch(jobs, { name: "jobs", values: { node: name, state: "running" }, signal, every: () => 5000 }, (answer) =>
    answer.jobs.length ? [jobTable(answer.jobs), answer.next > 0 && notice(`These are the newest. squeue -w ${name} lists them all.`)]
      : empty("No jobs", "None that you may see runs here."));
  return [h("a.back", { href: link("nodes") }, "← Nodes"), head, card("Jobs", null, jobs)];
}
