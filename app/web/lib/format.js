// Values as people read them. The page is in English, and so are its numbers.

const style = (options) => new Intl.NumberFormat("en", options);
const whole = style({ maximumFractionDigits: 0 });
const usual = style({ maximumSignificantDigits: 4, useGrouping: false });
const extreme = style({ maximumSignificantDigits: 4, notation: "scientific" });

export const count = (value, noun) => `${whole.format(value)} ${noun}${value === 1 ? "" : "s"}`;

export function number(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  const isExtreme = size >= 1e12 || (size > 0 && size < 1e-4);
  const chosen = isExtreme ? extreme : size >= 1e4 ? whole : usual;
  return chosen.format(value).replace("E", "e").replace(/^-/, "−");
}

/** Of two numbers, or two ISO 8601 dates. */
export function range(low, high) {
  const show = (end) => (typeof end === "string" ? end.slice(0, "yyyy-mm-dd".length) : number(end));
  return `${show(low)} to ${show(high)}`;
}

export function moment(iso) {
  return new Date(iso).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
}

const LABELS = {
  mlp: "Neural network (MLP)",
  svr: "Support vectors (SVR)",
  bspline: "B-spline",
  kfold: "K-fold",
};

/** An API name such as `learning_rate` as a label. */
export function words(name) {
  return LABELS[name] ?? name[0].toUpperCase() + name.slice(1).replace(/[._]/g, " ");
}

export const modelName = (model) => model.name ?? `Model of ${model.target}`;

export const datasetName = (dataset) => dataset.name ?? `Table ${dataset.id}`;

/** "Linear · polynomial · ridge": an estimator's kind and those of its parts. */
export function family({ kind, ...options }) {
  const parts = Object.values(options).flatMap((option) => option?.kind ?? []);
  const chosen = parts.filter((part) => part !== "auto");
  return [words(kind), ...chosen.map((part) => part.replaceAll("_", " "))].join(" · ");
}

/** Nested options as `[dotted path, text]` pairs, without those that are unset. */
export function flatten(options, prefix = "") {
  return Object.entries(options).flatMap(([name, value]) => {
    if (value?.constructor === Object) return flatten(value, `${prefix}${name}.`);
    const text = [value ?? []].flat().map(optionText).join(", ");
    return text ? [[prefix + name, text]] : [];
  });
}

function optionText(value) {
  if (typeof value === "object") return JSON.stringify(value);
  return typeof value === "number" && !Number.isInteger(value) ? number(value) : String(value);
}
