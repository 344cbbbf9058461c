// Signing in, the theme, and which view the address names.
import { accountsView } from "./accounts.js";
import { forget, get, hasToken, session, signIn, signOut } from "./api.js";
import { empty, h, notice } from "./dom.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { nodeView, nodesView } from "./nodes.js";
import { overviewView } from "./overview.js";
import { submitView } from "./submit.js";

// Each has its function, and the tab that it is under.
const VIEWS = new Map([
  ["", [overviewView, ""]],
  ["jobs", [jobsView, "jobs"]],
  ["job", [jobView, "jobs"]],
  ["nodes", [nodesView, "nodes"]],
  ["node", [nodeView, "nodes"]],
  ["accounts", [accountsView, "accounts"]],
  ["submit", [submitView, "submit"]],
]);

const $ = (selector) => document.querySelector(selector);
let leaving = new AbortController();

function leaveView() {
  leaving.abort();
  leaving = new AbortController();
  $("dialog")?.close();
  return leaving.signal;
}

function showFrame() {
  $("nav").hidden = $("#sign-out").hidden = !session.user;
  $("#user").textContent = session.user ?? "";
  $("#cluster").textContent = session.cluster ?? "";
}

function showGate(title, cause) {
  leaveView();
  session.user = session.cluster = undefined;
  showFrame();
  document.title = "Crane";
  $("main").replaceChildren(h("section.card.gate", h("h1", title), cause && notice(cause, "bad"),
    h("p", "Run this on the cluster, and open the link that it prints:"), h("pre", "crane web")));
}

function showView(signal) {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const [view, tab] = VIEWS.get(name) ?? [];
  const entitle = (title) => (document.title = `${title} · ${session.cluster}`);
  for (const link of $("nav").children) link.ariaCurrent = link.hash === `#/${tab}` ? "page" : null;
  $("main").replaceChildren(h("div.view",
    view ? view({ values: Object.fromEntries(new URLSearchParams(query)), signal, entitle })
      : empty("There is no such view", h("a", { href: "#/" }, "Go to the overview"))));
}

async function enter(signal) {
  const secret = location.hash.match(/^#sign-in=([\w-]*)/)?.[1];
  if (secret !== undefined) {
    history.replaceState(null, "", "#/");
    await signIn(secret);
    session.user = undefined;
  }
  if (!hasToken()) return showGate("Sign in");
  if (!session.user) Object.assign(session, await get("session"));
  showFrame();
  if (!signal.aborted) showView(signal);
}

async function navigate(event) {
  const signal = leaveView();
  try {
    await enter(signal);
  } catch (error) {
    if (error.status === 403) return showGate("This link no longer works", error.message);
    if (error.status === 401) return;
    $("main").replaceChildren(h("section.card.gate", h("h1", "The page cannot load"), notice(error.message, "bad"),
      h("button", { onclick: navigate }, "Try again")));
  }
  if (!event) return;
  $("main").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function applyTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = localStorage.getItem("crane-theme") ?? system;
  const other = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  $("#theme").textContent = other === "dark" ? "Dark" : "Light";
  $("#theme").ariaLabel = `Use the ${other} theme`;
  $("#theme").onclick = () => {
    if (other === system) localStorage.removeItem("crane-theme");
    else localStorage.setItem("crane-theme", other);
    applyTheme();
  };
  dispatchEvent(new Event("theme"));
}

$("#skip").onclick = () => $("main").focus();
$("#sign-out").onclick = () => signOut().then(() => showGate("You are signed out"));
addEventListener("signed-out", () => {
  forget();
  showGate("Your session has ended");
});
addEventListener("storage", ({ key }) => {
  if (key !== "crane-token") return;
  session.user = undefined; // another tab has signed out, or in as somebody else
  navigate();
});
addEventListener("hashchange", navigate);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", applyTheme);
applyTheme();
navigate();
