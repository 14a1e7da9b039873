// The choice of model and its options, as the API's schema describes them.

import { fill, h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { trainingOptions } from "../lib/schema.js";
import { disclosure, field, select } from "./blocks.js";
import { summaryOf, kindsOf, optionGroup, Trials } from "./options.js";

const AUTO = "auto";
const SEARCH_TIP = "To try several numbers and keep the best, type them as 1; 2; 3.";

/** `read()` gives the fields of a training request that say how to fit and to validate. */
export async function recipePicker(columns) {
  const { estimator, validation, target_transform, seed } = await trainingOptions();
  const model = estimatorPicker(kindsOf(estimator));
  const rest = optionGroup({ validation, target_transform, seed }, { columns });
  return {
    element: [model.element, disclosure("Validation and more", rest.element)],
    read: () => ({ ...model.read(), ...rest.read() }),
  };
}

function estimatorPicker(families) {
  const kinds = [...families.keys()].sort((a, b) => (b === AUTO) - (a === AUTO));
  const input = select(
    kinds.map((kind) => [kind, words(kind)]),
    kinds[0],
    { onchange },
  );
  const [about, options] = [h("small"), h("div.stack")];
  let group;
  function onchange() {
    const schema = families.get(input.value);
    group = optionGroup(schema.properties);
    fill(about, summaryOf(schema));
    fill(options, group.element, input.value !== AUTO && h("small", SEARCH_TIP));
  }
  onchange();
  return {
    element: [h("div.hinted", field("Model", input), about), disclosure("Model options", options)],
    read: () => splitSearch({ kind: input.value, ...group.read() }),
  };
}

/** Moves each list of trials into `search`. Its first value stays, in case one is required. */
function splitSearch(options) {
  const search = {};
  const settle = (value, path) => {
    if (value instanceof Trials) return (search[path.join(".")] = value.values)[0];
    if (value.constructor !== Object) return value;
    const entries = Object.entries(value).map(([name, each]) => [
      name,
      settle(each, [...path, name]),
    ]);
    return Object.fromEntries(entries);
  };
  return { estimator: settle(options, []), search };
}
