// Requests to the gateway. The session's token is kept for this origin alone, port and all.
import { h, notice, show, toast } from "./dom.js";
import { sentence, withQuery } from "./format.js";

const TOKEN = "crane-token";

export const session = {};
export const hasToken = () => localStorage.getItem(TOKEN) !== null;

async function send(path, { token = localStorage.getItem(TOKEN), headers, ...options } = {}) {
  let reply;
  try {
    reply = await fetch(`api/${path}`, { ...options, headers: { Authorization: `Bearer ${token}`, ...headers } });
  } catch {
    throw new Error("The gateway cannot be reached. If it was restarted, run crane web again.");
  }
  if (reply.ok) return reply;
  if (reply.status === 401) dispatchEvent(new Event("signed-out"));
  const cause = sentence((await reply.text()).trim());
  const message = reply.status === 502 ? `The cluster does not answer. ${cause}` : cause;
  throw Object.assign(new Error(message), { status: reply.status });
}

export const get = async (name, values, signal) => (await send(withQuery(name, values), { signal })).json();

export const post = async (name, body) => (await send(name, { method: "POST", body: JSON.stringify(body) })).json();

export async function signIn(secret) {
  const reply = await send("sign-in", { method: "POST", token: secret });
  localStorage.setItem(TOKEN, (await reply.json()).token);
}

export async function signOut() {
  await send("sign-out", { method: "POST" }).catch(() => {});
  forget();
}

export const forget = () => localStorage.removeItem(TOKEN);

// Makes a change, says how it went, and has every part of the view ask again.
export async function change(name, body, done) {
  try {
    await post(name, body);
    toast(done);
  } catch (error) {
    toast(error.message, "bad");
  }
  dispatchEvent(new Event("changed"));
}

export async function download(name, values, file) {
  try {
    const href = URL.createObjectURL(await (await send(withQuery(name, values))).blob());
    h("a", { href, download: file }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } catch (error) {
    toast(error.message, "bad");
  }
}

// Resolves to true after the time, but not while the page is hidden; or to false at a change.
export function rest(ms, signal) {
  return new Promise((resolve) => {
    const waiting = new AbortController();
    const options = { signal: waiting.signal };
    const end = (isDue) => {
      waiting.abort();
      resolve(isDue);
    };
    addEventListener("changed", () => end(false), options);
    signal.addEventListener("abort", () => end(false), options);
    if (ms < Infinity)
      setTimeout(() => document.hidden ? document.addEventListener("visibilitychange", () => end(true), options) : end(true), ms);
  });
}

// Keeps `place` showing draw(answer) until the signal. After a failure it shows the cause above
// what it had. The gateway says how long its answer stands, and is not asked sooner.
export async function watch(place, { name, values, signal, every = () => 2000 }, draw) {
  let last;
  let changes = 0;
  addEventListener("changed", () => changes++, { signal });
  place.setAttribute("aria-busy", true);
  for (let isRefresh = false; !signal.aborted; ) {
    const before = changes;
    let pause = 5000;
    let failure;
    try {
      const path = withQuery(name, values instanceof Function ? values(last) : values);
      const reply = await send(path, { signal, headers: isRefresh ? { "X-Refresh": "1" } : {} });
      last = await reply.json();
      pause = Math.max(every(last), Number(reply.headers.get("X-Fresh-For")));
    } catch (error) {
      failure = error;
    }
    if (signal.aborted) return;
    const isKept = failure?.status === 403;
    if (isKept || failure?.status === 404) last = undefined;
    show(place, failure && notice(failure.message, isKept ? "" : "bad"), last && draw(last));
    place.removeAttribute("aria-busy");
    isRefresh = changes === before && (await rest(isKept ? 60000 : pause, signal));
  }
}

// A signal for one part of a view, which ends the part's last one.
export function successive(signal) {
  let current;
  return () => {
    current?.abort();
    current = new AbortController();
    return AbortSignal.any([signal, current.signal]);
  };
}
