// Every model, newest first, with the means to pick some for comparison.

import { h } from "../lib/dom.js";
import { family, modelName, moment, number } from "../lib/format.js";
import { go, link } from "../lib/navigation.js";
import { aliasBadges, aliasesCard, getAliases, namesOf } from "../parts/aliases.js";
import { heading, stateBadge, unseen } from "../parts/blocks.js";
import { pagedTable } from "../parts/paged.js";

export async function modelsView() {
  const aliases = await getAliases();
  const { button, tick } = comparison();
  const models = await pagedTable("Models", "models", columns(aliases, tick));
  if (!models) return [heading("Models"), nothingYet()];
  return [
    heading("Models", "Errors are measured on unseen rows. Tick two or more to compare.", button),
    h("div.card", models),
    aliases.length > 0 && aliasesCard(aliases),
  ];
}

function nothingYet() {
  const start = h("a.button.primary", { href: link("") }, "Start with a table");
  return h("div.card.hero", h("p.muted", "There are no models yet."), start);
}

function comparison() {
  const ids = new Set();
  const onclick = () => go("compare", { model: [...ids] });
  const button = h("button.primary", { disabled: true, onclick }, "Compare");
  function tick(model) {
    function onchange({ target }) {
      if (target.checked) ids.add(model.id);
      else ids.delete(model.id);
      button.disabled = ids.size < 2;
    }
    const state = { checked: ids.has(model.id), disabled: model.status !== "ready" };
    return h("input", {
      type: "checkbox",
      "aria-label": `Compare ${modelName(model)}`,
      ...state,
      onchange,
    });
  }
  return { button, tick };
}

function columns(aliases, tick) {
  const name = (model) => [
    h("a.name", { href: link(`models/${model.id}`) }, modelName(model)),
    aliasBadges(namesOf(model, aliases)),
    h("small", model.name && `${model.target} · `, family(model.spec.estimator)),
  ];
  return [
    { title: unseen("Compare"), cell: tick },
    { title: "Model", cell: name },
    { title: "Verdict", cell: stateBadge },
    { title: "R²", numeric: true, cell: ({ metrics }) => number(metrics?.validation?.r2) },
    { title: "RMSE", numeric: true, cell: ({ metrics }) => number(metrics?.validation?.rmse) },
    { title: "Created", numeric: true, cell: (model) => moment(model.created_at) },
  ];
}
