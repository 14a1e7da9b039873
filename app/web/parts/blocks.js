// The pieces that every view is laid out with.

import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";

let parts = 0;

export function heading(title, subtitle, ...actions) {
  const text = h("div", h("h1", title), h("p.muted", subtitle));
  return h("header.heading", text, h("div.row", actions));
}

export const card = (title, ...body) =>
  h("section.card.stack", { "aria-label": title }, h("h2", title), body);

export const disclosure = (summary, ...body) =>
  h("details", h("summary", summary), h("div.stack", body));

export function field(label, control, hint, suggestions) {
  const refer = (attribute, element) => {
    control.setAttribute(attribute, (element.id = `part-${++parts}`));
    return element;
  };
  const options = suggestions?.map((value) => h("option", { value }));
  return h(
    "div.hinted",
    h("label.field", h("span", label), control),
    hint && refer("aria-describedby", h("small", hint)),
    options && refer("list", h("datalist", options)),
  );
}

/** A `<select>` of `[value, label]` pairs. */
export function select(options, chosen, attributes = {}) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", attributes, items);
}

/** Each column is `{title, cell: (item) => content, numeric}`. Wide tables scroll sideways. */
export function table(label, columns, items) {
  const align = ({ numeric }) => ({ class: numeric && "numeric" });
  const head = columns.map((column) => h("th", { scope: "col", ...align(column) }, column.title));
  const row = (item) =>
    h(
      "tr",
      columns.map((column) => h("td", align(column), column.cell(item))),
    );
  const grid = h(
    "table",
    { "aria-label": label },
    h("thead", h("tr", head)),
    h("tbody", items.map(row)),
  );
  return h("div.scroll", { tabindex: 0 }, grid);
}

export const unseen = (text) => h("span.unseen", text);

const TONES = {
  good: "good",
  underfit: "warn",
  overfit: "warn",
  no_signal: "bad",
  suspect: "bad",
  failed: "bad",
};

export const tone = (state) => TONES[state] ?? "info";

/** A model's verdict, or its status while it has none. */
export function stateBadge(model) {
  const state = model.diagnosis?.verdict ?? model.status;
  return h(`span.badge.${tone(state)}`, words(state));
}
