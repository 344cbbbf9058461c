// Accounts: fair shares, limits, and the usage of a period.
import { download, session, successive, watch } from "./api.js";
import { bar, card, empty, field, h, notice, select, show, table } from "./dom.js";
import { dayOf, dayStart, link, number, percent } from "./format.js";
import { filterForm, pager } from "./jobs.js";

const PAGE = 100;

// Each gives its first and last days, as [month, date] of this year.
const PERIODS = {
  "This month": (month, date) => [[month, 1], [month, date]],
  "Last month": (month) => [[month - 1, 1], [month, 0]],
  "Today": (month, date) => [[month, date], [month, date]],
  "Last 7 days": (month, date) => [[month, date - 6], [month, date]],
  "This year": (month, date) => [[0, 1], [month, date]],
};

function daysOf(period) {
  const now = new Date();
  return PERIODS[period](now.getMonth(), now.getDate()).map((day) => dayOf(new Date(now.getFullYear(), ...day)));
}

const hours = (key) => (line) => (line[key] ? number(line[key], line[key] < 100 ? 2 : 0) : h("span.muted", "–"));

const limits = (owner) => owner.limits?.map((limit) => h("span.limit", limit));

function nameOf({ account, user, partition, depth }, isFlat) {
  const place = depth && !isFlat ? partition : [account, partition].filter(Boolean).join(", ");
  return h("span.tree", { style: `padding-left: ${isFlat ? 0 : Math.min(depth, 8)}em` },
    user ? [user === session.user ? h("mark", user) : user, place && h("span.muted", ` in ${place}`)] : h("b", account));
}

function accountTable(lines, all, isFlat) {
  const most = all.reduce((top, line) => Math.max(top, line.billing_hours ?? 0), 0);
  return table("Accounts", [
    ["Account or user", (line) => [nameOf(line, isFlat), h("div.narrow", limits(line))]],
    ["Shares", (line) => line.share !== undefined && [line.shares ?? "parent's", h("span.muted", ` · ${percent(line.share)}`)], "number.wide"],
    ["Fair share", (line) => typeof line.factor === "number" && h("span.share", bar(line.factor, "running"), number(line.factor, 2))],
    ["CPU hours", hours("cpu_hours"), "number.wide"],
    ["GPU hours", hours("gpu_hours"), "number.wide"],
    ["Billing hours", (line) => h("span.share.end", hours("billing_hours")(line), bar(line.billing_hours / most, "cpu")), "number"],
    ["Limits", limits, "wraps.wide"],
  ], lines);
}

function priceTable(prices) {
  const price = ({ name, weight }) => (name.toLowerCase() === "mem" ? `${+(1024 * weight).toPrecision(4)} per GiB of memory` : `${+weight.toPrecision(4)} per ${name}`);
  return prices.length > 0 && card("Billing weights", null, table("Billing weights", [
    ["Partition", (row) => h("b", row.partition)],
    ["An hour is billed", (row) => (row.weights.length ? row.weights.map(price).join(", ") : "1 per cpu"), "wraps"],
  ], prices));
}

const qosTable = (qos) => card("QOS", null, table("QOS", [
  ["Name", (row) => h("b", row.name)],
  ["Priority", (row) => number(row.priority), "number"],
  ["Limits", (row) => (row.limits.length ? limits(row) : h("span.muted", "none")), "wraps"],
], qos));

export function accountsView({ values: first, signal, entitle }) {
  const [state, list, prices] = [h("div"), h("div"), h("div.pair.even")];
  const nextSignal = successive(signal);
  const [usualFrom, usualTo] = daysOf("This month");
  const date = (name, value) => h("input", { type: "date", name, value, min: "1970-01-02", max: "2100-01-01" });
  const [from, to] = [date("from", first.from ?? usualFrom), date("to", first.to ?? usualTo)];
  const period = select("", "", [...Object.keys(PERIODS), "Other"].map((name) => [name, name]));
  const span = () => ({ start: dayStart(from.value), end: dayStart(to.value, 1) });
  let lines, sought = first.q ?? "", page = 0, followed;
  function draw() {
    const found = lines.filter(({ account, user }) => `${account} ${user}`.toLowerCase().includes(sought.trim().toLowerCase()));
    const turn = (step) => () => draw((page += step));
    const shown = found.slice(page * PAGE, (page + 1) * PAGE);
    show(list, shown.length ? accountTable(shown, lines, sought.trim())
      : lines.length ? empty("No account or user matches") : empty("No accounts", "An administrator adds them with sacctmgr."),
    found.length > PAGE && pager(`${number(page * PAGE + 1)} to ${number(page * PAGE + shown.length)} of ${number(found.length)}`,
      [["Previous", page > 0 && turn(-1)], ["Next", (page + 1) * PAGE < found.length && turn(1)]]));
  }
  function apply({ q = "" }) {
    const days = [from.value, to.value].join();
    [sought, page] = [q, 0];
    period.value = Object.keys(PERIODS).find((name) => daysOf(name).join() === days && name === period.value)
      ?? Object.keys(PERIODS).find((name) => daysOf(name).join() === days) ?? "Other";
    history.replaceState(null, "", link("accounts", { q, from: from.value, to: to.value }));
    if (lines) draw();
    if (days === followed) return;
    followed = days;
    const own = nextSignal();
    if (!from.value || !to.value || from.value > to.value) return show(state, notice("Choose a first day, and a last one that is no earlier.", "bad"));
    watch(state, { name: "accounts", values: span(), signal: own, every: () => 60000 }, (answer) => {
      draw((lines = answer.lines));
      show(prices, priceTable(answer.prices), qosTable(answer.qos));
      return [answer.problem && notice(`Usage is not shown: ${answer.problem}.`, "bad"),
        answer.is_partial && notice("This cluster keeps other users' usage private, so it is in none of these sums.")];
    });
  }
  period.oninput = () => period.value in PERIODS && ([from.value, to.value] = daysOf(period.value));
  const exporter = (name, text) => h("button", { type: "button", onclick: () => download(`${name}.csv`, span(), `${session.cluster}-${name}-${from.value}-${to.value}.csv`) }, text);
  const form = filterForm(apply, field("Account or user", h("input", { type: "search", name: "q", value: sought }), "grows"),
    field("Period", period, "whole"), field("From", from), field("To", to));
  entitle("Accounts");
  apply(first);
  return [h("div.title", h("h1", "Accounts"), h("div.buttons", exporter("accounts", "Export accounts"), exporter("jobs", "Export jobs"))),
    h("section.card", form, state, list), prices];
}
