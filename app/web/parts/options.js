// Form controls made from JSON Schemas, so that the page offers whatever the API does.
// A control is `{element, read}`; `read` gives undefined where the API's default should hold.

import { fill, h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { alternatives } from "../lib/schema.js";
import { field, select } from "./blocks.js";

const SPELLED = new Map([
  [true, "Yes"],
  [false, "No"],
  [".", "Point"],
  [",", "Comma"],
]);

/** Several values typed into one field, to be tried in turn. */
export class Trials {
  constructor(values) {
    this.values = values;
  }
}

/** `context.columns`, if given, are the choices for any option that takes a plain string. */
export function optionGroup(properties, context = {}) {
  const controls = Object.entries(properties)
    .filter(([, schema]) => schema.const === undefined && !listsObjects(schema))
    .map(([name, schema]) => [name, optionControl(name, schema, context)]);
  const given = () => controls.map(([name, control]) => [name, control.read()]);
  return {
    element: h(
      "div.fields",
      controls.map(([, control]) => control.element),
    ),
    read: () => Object.fromEntries(given().filter(([, value]) => value !== undefined)),
  };
}

/** Such a list is a record of what training chose, not something to type. */
function listsObjects(schema) {
  const items = alternatives(schema).flatMap(({ items }) => (items ? alternatives(items) : []));
  return items.some(({ type }) => type === "object");
}

function optionControl(name, schema, context) {
  const label = words(name);
  const kinds = kindsOf(schema);
  if (kinds.size) return partControl(label, schema, kinds, context);
  const types = alternatives(schema).filter(({ type }) => type !== "null");
  const choices = choicesOf(types, context);
  const { input, read } = choices ? menu(choices, schema) : textBox(types, schema);
  input.name = name;
  return { element: field(label, input, summaryOf(schema), schema.examples), read };
}

/** The members of a union that `kind` tells apart, by kind. */
export function kindsOf(schema) {
  const members = alternatives(schema).filter(({ properties }) => properties?.kind);
  return new Map(members.map((member) => [member.properties.kind.const, member]));
}

/** The first paragraph of a description, in which backquotes mark code. */
export function summaryOf({ description }) {
  const pieces = description?.split("\n\n")[0].split("`");
  return pieces?.map((piece, index) => (index % 2 ? h("code", piece) : piece));
}

function partControl(label, schema, kinds, context) {
  const options = [["", "Default"], ...[...kinds.keys()].map((kind) => [kind, words(kind)])];
  const input = select(options, "", { onchange });
  const body = h("div.nested");
  let group;
  function onchange() {
    const member = kinds.get(input.value);
    group = member && optionGroup(member.properties, context);
    fill(body, member && [h("small", summaryOf(member)), group.element]);
  }
  return {
    element: h("div.part", field(label, input, summaryOf(schema)), body),
    read: () => group && { kind: input.value, ...group.read() },
  };
}

function choicesOf(types, { columns }) {
  const lists = types.map((member) => {
    if (member.type === "boolean") return [true, false];
    if (member.const !== undefined) return [member.const];
    return member.enum ?? (member.type === "string" ? columns : undefined);
  });
  return lists.every(Boolean) ? lists.flat() : undefined;
}

function menu(choices, schema) {
  const options = choices.map((choice, index) => [index, SPELLED.get(choice) ?? choice]);
  const usual = choices.indexOf(schema.default);
  const input = select(usual < 0 ? [[usual, "Default"], ...options] : options, usual);
  return { input, read: () => (Number(input.value) === usual ? undefined : choices[input.value]) };
}

function textBox(types, schema) {
  const placeholder = [schema.default ?? []].flat().join(", ") || "Default";
  const input = h("input", { placeholder, autocapitalize: "off", spellcheck: "false" });
  return { input, read: () => (input.value ? parse(input.value, types) : undefined) };
}

function parse(text, types) {
  if (types.every(isText)) return text;
  const list = types.find(({ type }) => type === "array");
  // A comma may be part of a text, as in "-999,0".
  if (list && isText(list.items)) return split(text, ";");
  if (list) return split(text, /[,;]/).map(numberIfOne);
  const values = split(text, ";").map(numberIfOne);
  return values.length > 1 ? new Trials(values) : values[0];
}

const isText = ({ type }) => type === "string";

const split = (text, separator) =>
  text
    .split(separator)
    .map((piece) => piece.trim())
    .filter(Boolean);

/** Anything else goes as typed, for the service to accept or to name as the fault. */
const numberIfOne = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
