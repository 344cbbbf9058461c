// Building the page. Text only ever becomes text nodes: nothing here parses HTML.

const SVG = new Set(["svg", "path"]);
const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit", "onpointermove", "onpointerleave"];

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// h("a.button", { href }, "text", node, [more]). The attributes may be left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) node[name] = value;
    else if (name === "style") node.style.cssText = value;
    else if (value || value === 0 || value === "") node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(rest));
  return node;
}

function morph(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  show(old, [...fresh.childNodes]);
}

const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

// Makes these the node's children, in place, so that focus and selection outlast a refresh.
export function show(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, kindOf);
  const wanted = present(children).map((child) => {
    const fresh = child instanceof Node ? child : new Text(child);
    const old = spare.get(kindOf(fresh))?.shift();
    if (old) morph(old, fresh);
    return old ?? fresh;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, at) => {
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  });
}

export const card = (title, tools, ...body) =>
  h("section.card", h("div.card-head", h("h2", title), tools), body);

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const notice = (text, kind = "") =>
  h(`p.notice.${kind}`, { role: kind === "bad" && "alert" }, text);

export const badge = (text, kind) => h(`span.badge.${kind}`, text);

export const bar = (fraction, kind = "") =>
  h(`span.bar.${kind}`, h("span", { style: `width: ${100 * Math.min(fraction || 0, 1)}%` }));

export const facts = (pairs) =>
  h("dl.facts", pairs.filter(([, value]) => value || value === 0)
    .map(([name, value]) => h("div", h("dt", name), h("dd", value))));

export const field = (label, control, kind = "") => h(`label.field.${kind}`, h("span", label), control);

export const select = (name, chosen, choices) =>
  h("select", { name }, choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

// Buttons of which one is pressed.
export function choice(label, choices, chosen, choose) {
  const press = (value) => (event) => {
    for (const button of event.currentTarget.parentNode.children)
      button.setAttribute("aria-pressed", button === event.currentTarget);
    choose(value);
  };
  return h("div.choice", { role: "group", "aria-label": label }, choices.map(([value, text]) =>
    h("button", { type: "button", "aria-pressed": String(value === chosen), onclick: press(value) }, text)));
}

// A column is [heading, cell(row), classes]. "wide" ones are left out on a phone.
export const table = (label, columns, rows, keyOf) =>
  h("div.scroll", { tabindex: 0, role: "region", "aria-label": label }, h("table",
    h("thead", h("tr", columns.map(([heading, , kind = ""]) => h(`th.${kind}`, { scope: "col" }, heading)))),
    h("tbody", rows.map((row) => h("tr", { "data-key": keyOf?.(row) },
      columns.map(([, cell, kind = ""]) => h(`td.${kind}`, [cell(row)])))))));

let toastTimer;

export function toast(text, kind = "") {
  const place = document.getElementById("toast");
  place.replaceChildren(h(`p.${kind}`, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), kind ? 12000 : 5000);
}

// Resolves to null if it is declined; otherwise to the text that was typed, if any was asked for.
export function ask({ title, text, verb, label }) {
  const input = label && h("input", { required: true, pattern: ".*\\S.*" });
  const dialog = h("dialog", { "aria-label": title });
  const agree = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  dialog.append(h("form", { onsubmit: agree }, h("h2", title), h("p", text), input && field(label, input),
    h("div.buttons",
      h("button", { type: "button", onclick: () => dialog.close() }, "Go back"),
      h("button.danger", verb))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes" ? (input?.value ?? "") : null);
  }));
}
