// Lists of jobs. The gateway filters and pages them.
import { change, session, successive, watch } from "./api.js";
import { ask, badge, empty, field, h, select, table } from "./dom.js";
import { dayOf, dayStart, duration, link, number } from "./format.js";

const STAGES = [["", "All current"], ["active", "Running or waiting"], ["running", "Running"], ["pending", "Waiting"],
  ["ended", "Ended lately"], ["failed", "Failed lately"], ["history", "History, by day"]];
const KINDS = { RUNNING: "good", COMPLETED: "done", PENDING: "waits", SUSPENDED: "waits", CONFIGURING: "good", COMPLETING: "good", CANCELLED: "", REQUEUED: "" };

export const stateBadge = ({ state, is_held: isHeld }) =>
  badge(isHeld ? "held" : state.toLowerCase().replaceAll("_", " "), KINDS[state] ?? "bad");

async function act(job, action) {
  const text = job.is_waiting ? `“${job.name}” leaves the queue.` : `“${job.name}” is stopped at once.`;
  if (action === "cancel" && (await ask({ title: `Cancel job ${job.label}?`, text, verb: "Cancel the job" })) === null) return;
  const done = { cancel: "cancelled", hold: "held", release: "released" }[action];
  await change("job", { id: job.id, action }, `Job ${job.label} is ${done}.`);
}

// The controller has the last word: a coordinator manages only some accounts' jobs.
export const mayManage = (job) => session.manages_jobs || job.user === session.user;

export function jobButtons(job, kind = "") {
  const button = (action, text) =>
    h(`button.${kind}`, { type: "button", "aria-label": `${text} job ${job.label}`, onclick: () => act(job, action) }, text);
  return !job.has_ended && mayManage(job) && h("div.buttons",
    job.is_waiting && (job.is_held ? button("release", "Release") : button("hold", "Hold")), button("cancel", "Cancel"));
}

const hrefOf = (job) => link("job", { id: job.id, ref: /^\d+_\d+$/.test(job.label) && job.label });

export const jobTable = (jobs) => table("Jobs", [
  ["Job", (job) => h("a", { href: hrefOf(job) }, job.label), "id"],
  ["Name", (job) => h("a.plain", { href: hrefOf(job), tabindex: -1, title: job.name }, job.name), "name"],
  ["State", stateBadge],
  ["User", (job) => job.user, "wide"],
  ["Partition", (job) => job.partition, "wide"],
  ["Time", (job) => (job.is_waiting ? "–" : duration(job.run_time)), "number"],
  ["Limit", (job) => h("span.muted", job.time_limit ? duration(job.time_limit) : "none"), "number.wide"],
  ["CPUs", (job) => number(job.cpus), "number.wide"],
  ["Nodes, or why not", (job) => (job.is_waiting ? h("span.muted", { title: job.reason }, job.reason) : job.nodes), "name.wide"],
  [h("span.unseen", "Actions"), (job) => jobButtons(job, "small"), "wide"],
], jobs, (job) => `${job.id} ${job.label}`);

function nothing(values, isCut) {
  const isNarrow = values.q || values.user || values.partition || values.from || !["", "history"].includes(values.state ?? "");
  if (isCut) return empty("None so far", "There are more jobs to look through: go to the next page.");
  if (values.state === "history") return empty("No jobs", "None that matches was in the cluster on that day.");
  const history = h("a", { href: link("jobs", { ...values, state: "history", from: "" }) }, "history");
  return isNarrow
    ? empty("No job matches", "Jobs that ended a while ago are in the ", history, ".")
    : empty("No jobs", h("a", { href: link("submit") }, "Submit one"), ", or see the ", history, ".");
}

export function filterForm(apply, ...fields) {
  let timer;
  const form = h("form.filters", { role: "search" }, fields);
  const now = (event) => {
    event?.preventDefault();
    clearTimeout(timer);
    if (form.isConnected) apply(Object.fromEntries(new FormData(form)));
  };
  form.onsubmit = now;
  form.oninput = ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(now, target.matches("select") ? 0 : 300);
  };
  form.append(h("button", { hidden: true }));
  return form;
}

export const partitionField = (names, chosen = "") => names.length > 0 &&
  field("Partition", select("partition", chosen, [["", "All"], ...names.map((name) => [name, name])]));

export const pager = (text, buttons) => h("div.pager", h("span.muted", text), h("div.buttons",
  buttons.map(([label, onclick]) => h("button", { type: "button", disabled: !onclick, onclick: onclick || null }, label))));

export function jobsView({ values: first, signal, entitle }) {
  const list = h("div");
  const nextSignal = successive(signal);
  const day = field("Day", h("input", { type: "date", name: "day", value: first.day ?? dayOf(new Date()) }));
  function follow(values, earlier = []) {
    const isPast = values.state === "history";
    const date = values.day || dayOf(new Date());
    const question = isPast
      ? { name: "history", values: { ...values, state: "", start: dayStart(date), end: dayStart(date, 1) }, every: () => 30000 }
      : { name: "jobs", values: { ...values, day: "" } };
    const turn = (from, before) => () => follow({ ...values, from }, before);
    day.hidden = !isPast;
    history.replaceState(null, "", link("jobs", { ...values, day: isPast && date }));
    watch(list, { ...question, signal: nextSignal() }, ({ jobs, next }) => [
      jobs.length ? jobTable(jobs) : nothing(values, next),
      (next || values.from) && pager(isPast ? "Oldest first" : "Newest first", [
        ["Previous", values.from && turn(earlier.at(-1), earlier.slice(0, -1))],
        ["Next", next && turn(next, [...earlier, values.from])],
      ]) || null,
    ]);
  }
  const user = h("input", { name: "user", value: first.user, placeholder: "Anybody", autocapitalize: "off" });
  const toggleMine = () => {
    user.value = user.value === session.user ? "" : session.user;
    form.requestSubmit();
  };
  const form = filterForm(follow,
    field("Name or id", h("input", { type: "search", name: "q", value: first.q, maxlength: 64 }), "grows"),
    field("State", select("state", first.state ?? "", STAGES)), day,
    partitionField(session.partitions, first.partition), field("User", user),
    h("button", { type: "button", onclick: toggleMine }, "Mine"));
  entitle("Jobs");
  follow(first);
  return [h("div.title", h("h1", "Jobs"), h("a.button.primary", { href: link("submit") }, "Submit a job")), h("section.card", form, list)];
}
