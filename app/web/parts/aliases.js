// Stable names that callers use in place of a model's ID.

import { getAll, put, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link, refresh } from "../lib/navigation.js";
import { card, field, table } from "./blocks.js";
import { actionForm, deleteButton, outcome } from "./feedback.js";

export const getAliases = () => getAll("aliases");

export const namesOf = (model, aliases) =>
  aliases.filter((alias) => alias.model === model.id).map(({ name }) => name);

export const aliasBadges = (names) => names.map((name) => h("span.badge.alias", name));

export function aliasForm(model) {
  const input = h("input", { required: true, placeholder: "production", autocapitalize: "off" });
  async function submit() {
    const name = input.value.trim();
    const aliases = await getAliases();
    const isTaken = aliases.some((alias) => alias.name === name && alias.model !== model.id);
    if (isTaken && !confirm(`${name} serves another model. Switch its callers to this one?`))
      return;
    if (await point(name, model)) refresh();
  }
  const row = h("div.row.bottom", field("Alias", input), h("button", "Set alias"));
  const note = h(
    "small",
    "Callers that use an alias need no change when you move it to a better model.",
  );
  return actionForm(submit, h("div.hinted", row, note));
}

async function point(name, model, force = false) {
  try {
    return await put(`aliases/${encodeURIComponent(name)}`, { model: model.id, force });
  } catch (error) {
    if (error.code !== "incompatible_model") throw error;
    return confirm(`${error.message}\n\nSwitch anyway?`) && point(name, model, true);
  }
}

export function aliasesCard(aliases) {
  const { element, run } = outcome();
  const discard = (name) => () => remove(`aliases/${name}`).then(refresh);
  const columns = [
    { title: "Alias", cell: ({ name }) => h("a", { href: link(`models/${name}`) }, name) },
    { title: "Model", cell: ({ model }) => h("code.id", model) },
    {
      title: "Action",
      numeric: true,
      cell: ({ name }) => deleteButton(`the alias ${name}`, run, discard(name)),
    },
  ];
  return card("Aliases", table("Aliases", columns, aliases), element);
}
