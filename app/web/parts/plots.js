// The service's plots, one at a time. They are fetched, since an <img> cannot send the key.

import { getFile } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { save } from "./download.js";
import { later, outcome } from "./feedback.js";

const PLOTS = {
  fit: "Fit",
  effects: "Effects",
  residuals: "Residuals",
  "mse-history": "Training",
  search: "Search",
};

export function plotsCard(model, wasSearched, signal) {
  const names = Object.keys(PLOTS).filter((name) => name !== "search" || wasSearched);
  const path = (name, format) => `models/${model.id}/plots/${name}.${format}`;
  const frame = h("div.plot");
  const drawn = {};
  let shown;
  function show(name) {
    shown = name;
    fill(frame, (drawn[name] ??= later(picture(path(name, "svg"), `${PLOTS[name]} plot`, signal))));
  }
  show(names[0]);
  const { element, run } = outcome();
  const download = async (name) =>
    save(await getFile(path(name, "png")), `${model.id}-${name}.png`);
  const saver = h("button.quiet", { onclick: () => run(() => download(shown)) }, "Save PNG");
  const bar = h("div.row.apart", switcher(names, show), saver);
  return h("section.card.stack", { "aria-label": "Plots" }, bar, frame, element);
}

function switcher(names, show) {
  const choice = (name, index) => {
    const attributes = { type: "radio", name: "plot", checked: !index, onchange: () => show(name) };
    return h("label", h("input.cover", attributes), PLOTS[name]);
  };
  return h("div.switcher", { role: "radiogroup", "aria-label": "Plot" }, names.map(choice));
}

async function picture(path, alt, signal) {
  const src = URL.createObjectURL(await getFile(path));
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  return h("img", { src, alt });
}
