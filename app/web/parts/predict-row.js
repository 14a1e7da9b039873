// Tries a model on one row.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { digitsBetween, number, range } from "../lib/format.js";
import { card } from "./blocks.js";
import { actionForm, warnings } from "./feedback.js";

const LEVEL = 0.9;

export function predictRowCard(model, row) {
  const submit = async () => {
    const body = { rows: [row.read()] };
    const answer = await withInterval((query) => post(`models/${model.id}/predict`, body, query));
    return [prediction(model.target, answer), warnings(answer.warnings)];
  };
  return card("Try a prediction", actionForm(submit, row.element, h("button.primary", "Predict")));
}

/** A model validated on too few rows has no interval, but still predicts. */
export function withInterval(predict) {
  return predict({ interval: LEVEL }).catch((error) => {
    if (error.code !== "interval_unavailable") throw error;
    return predict({});
  });
}

function prediction(target, { predictions, lower, upper }) {
  const interval = lower
    ? `${LEVEL * 100}% interval: ${range(lower[0], upper[0])}`
    : "No interval: too few rows were validated.";
  const digits = lower && digitsBetween(lower[0], upper[0]);
  const figure = h("output.figure", { "aria-label": "Prediction" }, number(predictions[0], digits));
  return h("div.answer", h("p", figure, " ", h("span.name", target)), h("p.muted", interval));
}
