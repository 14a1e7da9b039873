// Values as people read them. The page is in English, and so are its numbers.

const [USUAL_DIGITS, MOST_DIGITS] = [4, 12];
const WHOLE_PART_KEPT = { maximumFractionDigits: 0, roundingPriority: "morePrecision" };

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function number(value, digits = USUAL_DIGITS) {
  if (value == null) return "–";
  const size = Math.abs(value);
  const isExtreme = size >= 1e12 || (size > 0 && size < 1e-4);
  const style = isExtreme ? { notation: "scientific" } : WHOLE_PART_KEPT;
  const options = { ...style, maximumSignificantDigits: digits, useGrouping: "min2" };
  return value.toLocaleString("en", options).replace("E", "e").replace(/^-/, "−");
}

/** The significant digits that it takes to tell values between two numbers apart. */
export function digitsBetween(low, high) {
  const shared = Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low))) - 1;
  return Math.min(USUAL_DIGITS + Math.max(shared || 0, 0), MOST_DIGITS);
}

/** Of two numbers, or two ISO 8601 dates. */
export function range(low, high) {
  const day = (iso) => iso.slice(0, "yyyy-mm-dd".length);
  const show = typeof low === "string" ? day : (end) => number(end, digitsBetween(low, high));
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
    if (isNested(value)) return flatten(value, `${prefix}${name}.`);
    const text = [value ?? []].flat().map(optionText).join(", ");
    return text ? [[prefix + name, text]] : [];
  });
}

const isNested = (value) => [value].flat().some((each) => each?.constructor === Object);

function optionText(value) {
  return typeof value === "number" && !Number.isInteger(value) ? number(value) : String(value);
}
