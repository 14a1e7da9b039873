// The error curve of a running job, drawn here because it changes several times a second.

import { h, svg } from "../lib/dom.js";
import { number } from "../lib/format.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [260, 64, 8, 10, 28];
const GRID = [0, 0.25, 0.5, 0.75, 1];
const SERIES = { train: "Training error", validation: "Validation error" };

/** Mean squared error by iteration, on a logarithmic scale, `width` pixels wide. */
export function errorCurve(history, width) {
  const names = Object.keys(SERIES).filter((name) => history[name]);
  const logs = names.map((name) => history[name].map((mse) => Math.log(mse || Number.EPSILON)));
  const [low, high] = [Math.min(...logs.flat()), Math.max(...logs.flat())];
  const [first, last] = [history.iteration[0], history.iteration.at(-1)];
  const x = (iteration) => LEFT + ((iteration - first) / (last - first)) * (width - LEFT - RIGHT);
  const points = (values) =>
    values.map((log, i) => `${x(history.iteration[i])},${y((log - low) / (high - low || 1))}`);
  const chart = svg(
    "svg.curve",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": "Error by iteration" },
    GRID.map((share) => gridLine(share, Math.exp(low + share * (high - low)), width)),
    names.map((name, i) => svg(`polyline.${name}`, { points: points(logs[i]).join(" ") })),
    svg("text", { x: LEFT, y: HEIGHT - 6 }, first),
    svg("text.end", { x: x(last), y: HEIGHT - 6 }, `Iteration ${number(last)}`),
  );
  return [chart, legend(history, names)];
}

const y = (share) => HEIGHT - BOTTOM - share * (HEIGHT - BOTTOM - TOP);

function gridLine(share, value, width) {
  return [
    svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(share), y2: y(share) }),
    svg("text.end", { x: LEFT - 8, y: y(share) + 4 }, number(value)),
  ];
}

function legend(history, names) {
  const entry = (name) =>
    h(`span.key.${name}`, `${SERIES[name]} (MSE) ${number(history[name].at(-1))}`);
  return h("p.row", names.map(entry));
}
