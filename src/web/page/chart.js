// Lines over time. Pointing at a moment puts its values in the legend.
import { h } from "./dom.js";
import { clock } from "./format.js";

const HEIGHT = 100;

// Each of `series` is { name, kind, points }, oldest first, and all end at `end`.
export function chart({ series, end, step, top, write }) {
  const length = series[0].points.length;
  const start = end - step * (length - 1);
  const trace = (points) => points.map((value, at) => `${at},${HEIGHT * (1 - value / top)}`).join("L");
  const tell = (figure, at) => {
    figure.querySelectorAll("b").forEach((value, which) => (value.textContent = write(series[which].points[at])));
    figure.querySelector("time").textContent = clock(start + at * step);
  };
  const onpointermove = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const at = Math.round(((clientX - left) / width) * (length - 1));
    tell(currentTarget.closest("figure"), Math.max(0, Math.min(length - 1, at)));
  };
  const onpointerleave = ({ currentTarget }) => tell(currentTarget.closest("figure"), length - 1);
  const label = series.map(({ name, points }) => `${name}: at most ${write(Math.max(...points))}`).join("; ");
  return h("figure.chart",
    h("figcaption.legend", series.map(({ name, kind, points }) =>
      h("span", h(`i.${kind}`), `${name} `, h("b", write(points.at(-1))))), h("time.muted", clock(end))),
    h("div.scale", [top, top / 2, 0].map((value) => h("span", write(value)))),
    h("svg", { viewBox: `0 0 ${length - 1} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label, onpointermove, onpointerleave },
      h("path.rule", { d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0,${y}H${length - 1}`).join("") }),
      h(`path.area.${series[0].kind}`, { d: `M0,${HEIGHT}L${trace(series[0].points)}V${HEIGHT}Z` }),
      series.toReversed().map(({ kind, points }) => h(`path.line.${kind}`, { d: `M${trace(points)}` }))),
    h("div.times", h("span", clock(start)), h("span", clock(end))));
}

// A round, even number that is no less.
export function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 6, 8, 10].map((times) => times * unit).find((top) => top >= value);
}
