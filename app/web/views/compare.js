// Models side by side: their errors on unseen rows, and the settings in which they differ.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { family, flatten, modelName, number, words } from "../lib/format.js";
import { link } from "../lib/navigation.js";
import { heading, stateBadge, table } from "../parts/blocks.js";
import { warnings } from "../parts/feedback.js";
import { METRICS } from "../parts/report.js";

const UNLIKE = {
  message:
    "These models differ in their table, target or validation, so their errors come from different tests and no best is marked.",
};

export async function compareView({ query }) {
  const ids = query.getAll("model");
  if (ids.length < 2) throw new Error("Tick two or more models in the list to compare them.");
  const models = await Promise.all(ids.map((id) => get(`models/${encodeURIComponent(id)}`)));
  const isFair = models.every((model) => model.dataset && testOf(model) === testOf(models[0]));
  const rows = [
    { label: "Verdict", cell: stateBadge },
    ...METRICS.map((metric) => metricRow(metric, isFair ? models : [])),
    ...differingSettings(models),
  ];
  const columns = [{ title: "Measure", cell: (row) => row.label }, ...models.map(modelColumn)];
  return [
    heading("Compare models", "Errors on unseen rows, then the settings that differ."),
    !isFair && warnings([UNLIKE]),
    h("div.card", table("Comparison", columns, rows)),
  ];
}

/** Every row is scored in k-fold validation, so there the seed hardly matters. */
function testOf({ dataset, target, spec: { validation, seed } }) {
  return JSON.stringify([dataset, target, validation, validation?.kind === "holdout" && seed]);
}

function modelColumn(model) {
  const name = h("a.name", { href: link(`models/${model.id}`) }, modelName(model));
  return {
    title: [name, h("small", family(model.spec.estimator))],
    cell: (row) => row.cell(model),
  };
}

function metricRow({ key, title }, rivals) {
  const valueOf = (model) => model.metrics?.validation?.[key];
  const values = rivals.map(valueOf).filter((value) => value != null);
  const best = key === "r2" ? Math.max(...values) : Math.min(...values);
  const mark = (model) => valueOf(model) === best && h("span.badge.good.best", "Best");
  return { label: title, cell: (model) => [number(valueOf(model)), mark(model)] };
}

function differingSettings(models) {
  const settings = new Map(models.map((model) => [model, new Map(flatten(model.spec))]));
  const paths = new Set([...settings.values()].flatMap((each) => [...each.keys()]));
  const row = (path) => ({ label: words(path), cell: (m) => settings.get(m).get(path) ?? "–" });
  return [...paths]
    .sort()
    .map(row)
    .filter(({ cell }) => new Set(models.map(cell)).size > 1);
}
