// One model, by ID or alias: its progress while it trains, then its report and its uses.

import { get, getFile, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, family, modelName, moment } from "../lib/format.js";
import { go, link } from "../lib/navigation.js";
import { aliasBadges, aliasForm, getAliases, namesOf } from "../parts/aliases.js";
import { card, heading } from "../parts/blocks.js";
import { curlSnippet } from "../parts/curl.js";
import { save } from "../parts/download.js";
import { deleteButton, later, outcome, problem, warnings } from "../parts/feedback.js";
import { plotsCard } from "../parts/plots.js";
import { predictFileCard } from "../parts/predict-file.js";
import { predictRowCard } from "../parts/predict-row.js";
import { isUnfinished, progressCard } from "../parts/progress.js";
import { coefficientsCard, metricTiles, settings, trialsCard, verdict } from "../parts/report.js";
import { rowForm } from "../parts/row-form.js";

export async function modelView({ id, signal }) {
  const [model, aliases] = await Promise.all([get(`models/${id}`), getAliases()]);
  return [title(model, aliases), await body(model, aliases, signal), settings(model)];
}

function body(model, aliases, signal) {
  if (isUnfinished(model)) return progressCard(model, signal);
  if (model.status === "ready") return results(model, aliases, signal);
  return model.status === "failed"
    ? problem(model.error)
    : h("p.notice.info", "Training was cancelled.");
}

async function results(model, aliases, signal) {
  const [schema, { trials }, file] = await Promise.all([
    get(`models/${model.id}/schema`),
    get(`models/${model.id}/search`),
    predictFileCard(model),
  ]);
  const row = rowForm(model.features, schema);
  const curl = curlSnippet(namesOf(model, aliases)[0] ?? model.id, row);
  const wide = [plotsCard(model, trials.length > 0, signal), ...findings(model, trials)];
  const narrow = [predictRowCard(model, row)];
  (wide.length > 1 ? narrow : wide).push(file); // under whichever side is shorter
  return [
    verdict(model),
    warnings(model.warnings),
    metricTiles(model),
    h("div.split", h("div.stack", wide), h("div.stack", narrow)),
    card("Call it from your code", h("div.split", h("div.stack", curl), aliasForm(model))),
  ];
}

function findings(model, trials) {
  const coefficients = model.weights && later(coefficientsCard(model));
  return [coefficients, trials.length > 0 && trialsCard(trials)].filter(Boolean);
}

function title(model, aliases) {
  const { element, run } = outcome();
  const name = modelName(model);
  const facts = [
    family(model.spec.estimator),
    count(model.features.length, "feature"),
    moment(model.created_at),
  ];
  const again = link(`datasets/${model.dataset}`, { target: model.target });
  const download = async () => save(await getFile(`models/${model.id}/export`), `${model.id}.zip`);
  const discard = () => remove(`models/${model.id}`).then(() => go("models"));
  const actions = [
    model.dataset && h("a.button", { href: again }, "Train another"),
    model.status === "ready" && h("button", { onclick: () => run(download) }, "Export"),
    deleteButton(name, run, discard),
  ];
  return [
    heading(name, [facts.join(" · "), aliasBadges(namesOf(model, aliases))], actions),
    element,
  ];
}
