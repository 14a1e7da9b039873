// The inputs for one row, made from a model's row schema.

import { h } from "../lib/dom.js";
import { range } from "../lib/format.js";
import { field, select } from "./blocks.js";

/** Starts at the schema's example. `read()` gives the row, with null for an empty input. */
export function rowForm(features, { properties, examples: [example] }) {
  const cells = features.map((name) => {
    const control = properties[name].enum ? levelMenu : valueBox;
    return control(name, properties[name], example[name]);
  });
  return {
    element: h(
      "div.fields.pairs",
      cells.map(({ element }) => element),
    ),
    read: () => Object.fromEntries(features.map((name, index) => [name, cells[index].read()])),
  };
}

function valueBox(name, schema, example) {
  const types = [schema.type].flat();
  const type = types.includes("number") ? "number" : schema.format === "date" ? "date" : "text";
  const input = h("input", {
    type,
    step: "any",
    value: example,
    required: !types.includes("null"),
  });
  const seen = schema["x-range"];
  const element = seen
    ? field(name, input, range(...seen))
    : field(name, input, null, schema.examples);
  const value = () => (type === "number" ? input.valueAsNumber : input.value);
  return { element, read: () => (input.value ? value() : null) };
}

function levelMenu(name, { enum: levels }, example) {
  const options = levels.map((level, index) => [index, level ?? "(missing)"]);
  const input = select(options, levels.indexOf(example));
  return { element: field(name, input), read: () => levels[input.value] };
}
