// What training found: the verdict, the errors, the coefficients and the trials.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, flatten, number, range, words } from "../lib/format.js";
import { card, disclosure, table, tone } from "./blocks.js";

const ROWS_IN_SIGHT = 10;
const MAX_ROWS = 500;

export const METRICS = [
  { key: "r2", title: "R²", meaning: "Share of the variation explained" },
  { key: "rmse", title: "RMSE", meaning: "Root mean squared error" },
  { key: "mae", title: "MAE", meaning: "Average size of an error" },
  { key: "mse", title: "MSE", meaning: "Mean squared error" },
];

const NOT_VALIDATED = {
  verdict: "not_validated",
  message: "No rows were kept out of the fit, so these errors flatter the model.",
};

export function verdict(model) {
  const { verdict, message } = model.diagnosis ?? NOT_VALIDATED;
  const parts = [h("strong", words(verdict)), h("p", message)];
  return h(`section.verdict.notice.${tone(verdict)}`, { "aria-label": "Verdict" }, parts);
}

export function metricTiles({ metrics: { train, validation } }) {
  const rows = validation ? count(validation.n, "unseen row") : count(train.n, "training row");
  const tile = ({ key, title, meaning }) =>
    h(
      "div.card.tile",
      h("dt", h("strong", title), " ", h("span.muted", meaning)),
      h("dd.figure", number((validation ?? train)[key])),
      h("dd.muted", `on ${rows}`, validation && ` · ${number(train[key])} in training`),
    );
  return h("dl.tiles", { "aria-label": "Metrics" }, METRICS.map(tile));
}

export async function coefficientsCard(model) {
  const { intercept, terms } = await get(`models/${model.id}/coefficients`);
  const all = intercept ? [intercept, ...terms] : terms;
  const columns = [
    { title: "Term", cell: ({ name }) => h("span.name", name) },
    { title: "Estimate", numeric: true, cell: ({ estimate }) => h("strong", number(estimate)) },
    ...(all.some((term) => term.std_error !== null) ? UNCERTAINTY : []),
  ];
  const scale =
    model.spec.target_transform !== "none" ? `the logarithm of ${model.target}` : model.target;
  const note = h(
    "p.muted",
    `The change in ${scale} for one more unit of a term, with the others held still.`,
  );
  return card("Coefficients", note, longTable("Coefficients", columns, all));
}

const UNCERTAINTY = [
  { title: "95% interval", numeric: true, cell: (t) => range(t.lower, t.upper) },
  { title: "Std. error", numeric: true, cell: (t) => number(t.std_error) },
  { title: "p-value", numeric: true, cell: (t) => pValue(t.p_value) },
];

const pValue = (p) => (p === null ? "–" : p < 0.001 ? "< 0.001" : p.toFixed(3));

export function trialsCard(trials) {
  const columns = [
    { title: "Options", cell: trialOptions },
    { title: "MSE", numeric: true, cell: ({ mse }) => number(mse) },
  ];
  const note = h("p.muted", "Best first, by their error within the training rows.");
  return card("What was tried", note, longTable("Trials", columns, trials));
}

function trialOptions({ params: { family, ...options }, error }) {
  const pairs = flatten(options).map((pair) => pair.join(" = "));
  return [family && h("strong", words(family), " "), pairs.join("; "), error && h("small", error)];
}

export function settings({ spec }) {
  const columns = [
    { title: "Setting", cell: ([path]) => h("code", path) },
    { title: "Value", cell: ([, text]) => text },
  ];
  return h("div.card", disclosure("Settings used", table("Settings", columns, flatten(spec))));
}

function longTable(label, columns, items) {
  const share = items.length > MAX_ROWS ? `the first ${MAX_ROWS} of` : "all";
  return [
    h("div.tall", table(label, columns, items.slice(0, MAX_ROWS))),
    items.length > ROWS_IN_SIGHT &&
      h("small", `Scroll for ${share} ${count(items.length, "row")}.`),
  ];
}
