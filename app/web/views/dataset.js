// A dataset: what was read, and the form that trains a model on it.

import { get, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, datasetName } from "../lib/format.js";
import { go, link } from "../lib/navigation.js";
import { card, field, heading, select } from "../parts/blocks.js";
import { columnPicker } from "../parts/columns.js";
import { actionForm, deleteButton, outcome, warnings } from "../parts/feedback.js";
import { datasetUploader, fileOf } from "../parts/new-dataset.js";
import { recipePicker } from "../parts/recipe.js";

export async function datasetView({ id, query, signal }) {
  const dataset = await get(`datasets/${id}`);
  const columns = columnPicker(dataset);
  const advice = h(
    "p.muted",
    "The model learns from the ticked columns. Untick any that you would not know when predicting.",
  );
  const [form, reread] = await Promise.all([
    trainingForm(dataset, columns, query.get("target")),
    rereading(dataset, signal),
  ]);
  return [
    title(dataset),
    warnings(dataset.warnings),
    h("div.split", card("Columns", advice, columns.element, reread), card("Train a model", form)),
  ];
}

function title(dataset) {
  const { element, run } = outcome();
  const name = datasetName(dataset);
  const size = `${count(dataset.rows, "row")} · ${count(dataset.columns.length, "column")}`;
  const discard = () => remove(`datasets/${dataset.id}`).then(() => go(""));
  return [heading(name, size, deleteButton(name, run, discard)), element];
}

async function rereading(dataset, signal) {
  const file = fileOf(dataset);
  if (!file) return null;
  const upload = await datasetUploader(signal);
  upload.offer(file);
  return upload.element;
}

async function trainingForm(dataset, columns, chosenTarget) {
  const target = targetMenu(dataset, columns, chosenTarget);
  const recipe = await recipePicker(dataset.columns.map(({ name }) => name));
  const name = h("input", { placeholder: "Optional" });
  async function train() {
    const data = {
      dataset: dataset.id,
      target: target.value,
      name: name.value.trim() || undefined,
    };
    const model = await post("models", { ...data, ...columns.read(), ...recipe.read() });
    go(`models/${model.id}`);
  }
  const hint = target.length === 1 && "No column holds numbers. Check how the file was read.";
  const button = h("button.primary", "Train");
  return actionForm(
    train,
    field("Column to predict", target, hint),
    recipe.element,
    field("Name", name),
    button,
  );
}

function targetMenu(dataset, columns, chosen) {
  const numbers = dataset.columns.filter(({ type }) => type === "number");
  const options = [["", "Choose a column"], ...numbers.map(({ name }) => [name, name])];
  const menu = select(options, chosen, { required: true, onchange });
  function onchange() {
    columns.setTarget(menu.value);
    history.replaceState(null, "", link(`datasets/${dataset.id}`, { target: menu.value }));
  }
  columns.setTarget(menu.value);
  return menu;
}
