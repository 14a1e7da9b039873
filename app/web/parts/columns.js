// A dataset's columns, and the choice of features among them.

import { h } from "../lib/dom.js";
import { count, number, range, words } from "../lib/format.js";
import { select, table } from "./blocks.js";

const ROLES = { row_number: "Looks like a row number", identifier: "Looks like an ID" };

/** `read()` gives the fields of a training request that say which columns to use, and how. */
export function columnPicker(dataset) {
  const rows = dataset.columns.map((column) => columnRow(column, dataset));
  const element = h("div.columns", table("Columns", COLUMNS, rows));
  let target;

  function setTarget(name) {
    target = name;
    for (const row of rows) row.markTarget(row.column.name === name);
    const others = rows.filter(({ column }) => column.name !== name);
    // A column that counts is a real input when the table has no other.
    if (others.length === 1 && others[0].column.role === "row_number") others[0].use.checked = true;
  }

  return { element, setTarget, read: () => choice(rows.filter((r) => r.column.name !== target)) };
}

function choice(rows) {
  const names = (some) => some.map(({ column }) => column.name);
  const used = rows.filter(({ use }) => use.checked);
  const categorical = names(used.filter((row) => row.isCoded()));
  // `exclude` lets the service set aside a validation group's column; only `features` can force
  // in a column that it takes for a row number.
  if (used.some(({ column }) => column.role)) return { features: names(used), categorical };
  return { exclude: names(rows.filter(({ use }) => !use.checked)), categorical };
}

function columnRow(column, dataset) {
  const isEmpty = column.missing === dataset.rows;
  const checked = !isEmpty && column.type !== "text" && !column.role;
  const use = h("input", {
    type: "checkbox",
    checked,
    disabled: isEmpty,
    "aria-label": `Use ${column.name}`,
  });
  const badge = h("span.badge.info", { hidden: true }, "Target");
  const types = [
    ["number", "Number"],
    ["category", "Category"],
  ];
  const type =
    column.type === "number" && select(types, "number", { "aria-label": `Type of ${column.name}` });
  function markTarget(isTarget) {
    use.hidden = isTarget;
    badge.hidden = !isTarget;
    if (type) Object.assign(type, { disabled: isTarget }, isTarget && { value: "number" });
  }
  const isCoded = () => column.type === "text" || type.value === "category";
  return { column, use, badge, type, markTarget, isCoded };
}

const COLUMNS = [
  { title: "Use", cell: ({ use, badge }) => [use, badge] },
  { title: "Column", cell: ({ column }) => h("strong.name", column.name) },
  { title: "Type", cell: ({ column, type }) => type || words(column.type) },
  { title: "Values", cell: ({ column }) => [values(column), note(column)] },
  { title: "Missing", numeric: true, cell: ({ column }) => number(column.missing) },
];

function values({ min, max, distinct }) {
  if (min !== null) return range(min, max);
  return distinct ? count(distinct, "value") : "–";
}

function note({ type, role }) {
  const text = type === "text" ? "Free text or an ID" : ROLES[role];
  return text && h("small", text);
}
