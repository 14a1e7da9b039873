// Shows the view that the address names.

import { h } from "./lib/dom.js";
import { problem } from "./parts/feedback.js";
import { compareView } from "./views/compare.js";
import { datasetView } from "./views/dataset.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { startView } from "./views/start.js";

// A view is `async ({id, query, signal}) => nodes`. The signal fires when the user leaves it.
const ROUTES = [
  { pattern: /^\/?$/, section: "data", view: startView },
  { pattern: /^\/datasets\/(\w[\w.-]*)$/, section: "data", view: datasetView },
  { pattern: /^\/models$/, section: "models", view: modelsView },
  { pattern: /^\/models\/(\w[\w.-]*)$/, section: "models", view: modelView },
  { pattern: /^\/compare$/, section: "models", view: compareView },
];

const main = document.querySelector("main");
let visit;

async function showView() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [path, query] = location.hash.slice(1).split("?");
  const route = ROUTES.find(({ pattern }) => pattern.test(path));
  markSection(route?.section);
  main.ariaBusy = "true";
  const nodes = await render(route, path, new URLSearchParams(query), signal).catch(deadEnd);
  if (!signal.aborted) present(nodes);
}

async function render(route, path, query, signal) {
  if (!route) throw new Error("This address names no page of Ordinate.");
  return route.view({ id: path.match(route.pattern)[1], query, signal });
}

function deadEnd(error) {
  const home = h("a", { href: "#/" }, "Back to the start");
  return [h("h1", "Cannot show this page"), problem(error), h("p", home)];
}

function present(nodes) {
  main.replaceChildren(h("div.stack", nodes));
  main.ariaBusy = null;
  document.title = `${main.querySelector("h1").textContent} · Ordinate`;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function markSection(section) {
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
}

addEventListener("hashchange", showView);
// A file dropped beside its mark would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
showView();
