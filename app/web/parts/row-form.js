// The inputs for one row, made from a model's row schema.

import { h } from "../lib/dom.js";
import { range } from "../lib/format.js";
import { alternatives } from "../lib/schema.js";
import { field, select } from "./blocks.js";

/** Starts at the schema's example. `read()` gives the row, with null for an empty input. */
export function rowForm(features, schema) {
  const inputs = features.map((name) =>
    cellInput(schema.properties[name], schema.examples[0][name]),
  );
  const fields = features.map((name, i) => field(name, inputs[i].input, inputs[i].hint));
  return {
    element: h("div.fields.pairs", fields),
    read: () => Object.fromEntries(features.map((name, i) => [name, inputs[i].read()])),
  };
}

function cellInput(schema, example) {
  const members = alternatives(schema);
  const required = !members.some(({ type }) => type === "null");
  const [own] = members;
  if (own.enum) return levelMenu(own.enum, example, required);
  const type = own.type === "number" ? "number" : own.format === "date" ? "date" : "text";
  const input = h("input", { type, step: "any", value: example, required });
  const value = () => (type === "number" ? input.valueAsNumber : input.value);
  return { input, hint: hintFor(schema), read: () => (input.value ? value() : null) };
}

function hintFor({ "x-range": seen, examples }) {
  return seen
    ? `Seen: ${range(...seen)}`
    : examples && `Such as ${examples.slice(0, 3).join(", ")}`;
}

function levelMenu(values, example, required) {
  const levels = [...values.filter((value) => value !== null), ...(required ? [] : [null])];
  const options = levels.map((level, index) => [index, level ?? "(missing)"]);
  const input = select(options, levels.indexOf(example));
  return { input, read: () => levels[input.value] };
}
