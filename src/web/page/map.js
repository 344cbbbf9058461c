// The map of nodes: one cell each, on a canvas, since there may be a hundred thousand.
import { watch } from "./api.js";
import { card, choice, empty, h, show } from "./dom.js";
import { bytesOf, link, number } from "./format.js";

// In the order of Capacity.State.
export const STATES = ["idle", "mixed", "allocated", "draining", "drained", "down", "silent", "asleep", "future"];
export const stateName = (state) => (state === "silent" ? "not responding" : state);

const MEASURES = [["state", "State"], ["cpu", "CPUs"], ["memory", "Memory"], ["gpu", "GPUs"], ["load", "Load"]];
const NO_GPUS = 255;

export function readMap(answer) {
  const map = { names: answer.names ? answer.names.split(",") : [], partitions: answer.partitions };
  for (const key of ["states", "cpu", "memory", "gpu", "load"]) map[key] = bytesOf(answer[key]);
  return map;
}

// Few nodes get tiles with their names. Many get the largest squares that fill about 260 pixels.
function layOut(width, nodes) {
  const side = Math.max(4, Math.min(44, Math.floor(Math.sqrt((width * 260) / nodes))));
  const isNamed = Math.ceil(nodes / Math.floor(width / 88)) <= 5;
  const columns = Math.max(1, Math.floor(width / (isNamed ? 88 : side)));
  const gap = isNamed ? 6 : side > 12 ? 3 : 1;
  const wide = isNamed ? (width + gap) / columns : side;
  const high = isNamed ? 54 : wide;
  return { columns, wide, high, gap, isNamed, height: Math.ceil(nodes / columns) * high - gap };
}

function readColours(canvas) {
  const colours = {};
  for (const name of [...STATES, "text", "card"]) {
    canvas.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(canvas).color;
  }
  return colours;
}

// What a cell's background is, and how much of it is filled.
function lookOf(map, at, measure) {
  const state = STATES[map.states[at]];
  const works = map.states[at] <= STATES.indexOf("allocated");
  if (measure === "state") return works ? ["idle", map.cpu[at] / 100] : [state, 0];
  if (measure === "gpu" && map.gpu[at] === NO_GPUS) return ["future", 0];
  return [works ? "idle" : state, Math.min(1, map[measure][at] / 100)];
}

function paintCell(pen, { wide, high, gap, isNamed }, colours, [background, fill], name) {
  const [width, height] = [wide - gap, high - gap];
  const shape = (colour, ...box) => {
    pen.fillStyle = colour;
    if (gap === 1) return pen.fillRect(...box);
    pen.beginPath();
    pen.roundRect(...box, isNamed ? 5 : 3);
    pen.fill();
  };
  if (!isNamed) {
    shape(colours[background], 0, 0, width, height);
    pen.globalAlpha = fill < 1 ? 0.2 + 0.6 * fill : 1;
    if (fill) shape(colours.allocated, 0, 0, width, height);
    return;
  }
  pen.globalAlpha = background === "idle" ? 0.55 : 0.3;
  shape(colours[background], 0, 0, width, height);
  pen.globalAlpha = 1;
  shape(background === "idle" ? colours.card : colours[background], 8, height - 15, width - 16, 7);
  if (fill) shape(fill < 1 ? colours.mixed : colours.allocated, 8, height - 15, (width - 16) * fill, 7);
  pen.fillStyle = colours.text;
  pen.fillText(name.length > 10 ? `…${name.slice(-9)}` : name, 8, 21, width - 16);
}

function paint(canvas, { map, measure, cursor }) {
  const grid = layOut(canvas.clientWidth, map.names.length);
  const colours = readColours(canvas);
  const pen = canvas.getContext("2d");
  const moveTo = (at) => pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio,
    Math.round(devicePixelRatio * (at % grid.columns) * grid.wide),
    Math.round(devicePixelRatio * Math.floor(at / grid.columns) * grid.high));
  canvas.style.height = `${grid.height}px`;
  canvas.width = devicePixelRatio * canvas.clientWidth;
  canvas.height = devicePixelRatio * grid.height;
  pen.font = `500 13px ${getComputedStyle(canvas).fontFamily}`;
  map.names.forEach((name, at) => {
    moveTo(at);
    pen.globalAlpha = 1;
    paintCell(pen, grid, colours, lookOf(map, at, measure), name);
  });
  if (cursor < 0) return grid;
  moveTo(cursor);
  Object.assign(pen, { globalAlpha: 1, lineWidth: 2, strokeStyle: colours.text });
  pen.strokeRect(1, 1, grid.wide - grid.gap - 2, grid.high - grid.gap - 2);
  return grid;
}

function describe(map, at) {
  const gpus = map.gpu[at] === NO_GPUS ? "" : `, GPUs ${map.gpu[at]}%`;
  return [h("b", map.names[at]), ` is ${stateName(STATES[map.states[at]])}: CPUs ${map.cpu[at]}%, ` +
    `memory ${map.memory[at]}%${gpus}, load ${map.load[at]}%`];
}

function legendOf(map) {
  const counts = STATES.map(() => 0);
  for (const state of map.states) counts[state]++;
  return h("div.legend", STATES.map((state, at) => counts[at] > 0 &&
    h("a", { href: link("nodes", { state }), "data-key": state }, h(`i.${state}`), `${stateName(state)} `, h("b", number(counts[at])))));
}

export function mapCard(signal) {
  const view = { measure: "state", cursor: -1 };
  const canvas = h("canvas", { tabindex: 0, hidden: true, role: "application", "aria-label": "Map of nodes. Arrow keys choose one, and Enter opens it." });
  const caption = h("p.caption", { "aria-live": "polite" });
  const legend = h("div");
  let grid;
  const draw = () => {
    canvas.hidden = !view.map?.names.length;
    if (canvas.hidden || !canvas.clientWidth) return;
    view.cursor = Math.min(view.cursor, view.map.names.length - 1);
    grid = paint(canvas, view);
    show(caption, view.cursor < 0 ? "Point at a node for its use, or choose it to open it." : describe(view.map, view.cursor));
  };
  const point = (at) => {
    const cursor = at < view.map.names.length ? at : -1;
    if (cursor !== view.cursor) draw(Object.assign(view, { cursor }));
  };
  const follow = ({ offsetX, offsetY }) =>
    point(Math.floor(offsetY / grid.high) * grid.columns + Math.min(grid.columns - 1, Math.floor(offsetX / grid.wide)));
  const open = () => view.cursor >= 0 && (location.hash = link("node", { name: view.map.names[view.cursor] }));
  canvas.onpointermove = follow;
  canvas.onclick = (event) => open(follow(event));
  canvas.onpointerleave = canvas.onblur = () => point(-1);
  canvas.onfocus = () => point(Math.max(view.cursor, 0));
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -grid.columns, ArrowDown: grid.columns }[event.key];
    if (event.key === "Enter") open();
    if (!step) return;
    event.preventDefault();
    point(Math.max(0, Math.min(view.map.names.length - 1, view.cursor + step)));
  };
  for (const event of ["resize", "theme"]) addEventListener(event, draw, { signal });
  watch(legend, { name: "map", signal, every: () => 3000 }, (answer) => {
    draw(Object.assign(view, { map: readMap(answer) }));
    return view.map.names.length ? legendOf(view.map) : empty("No nodes", "The cluster's configuration names none.");
  });
  const measures = choice("Colour by", MEASURES, view.measure, (measure) => draw(Object.assign(view, { measure })));
  return card("Nodes", measures, legend, canvas, caption);
}
