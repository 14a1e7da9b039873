// Follows a job until it ends, and lets the user cancel it.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { refresh } from "../lib/navigation.js";
import { card } from "./blocks.js";
import { errorCurve } from "./curve.js";
import { actionForm, problem } from "./feedback.js";

const POLL_SECONDS = 0.5;
const RETRY_MS = 2000;

export const isUnfinished = ({ status }) => status === "queued" || status === "running";

export function progressCard(model, signal) {
  const label = h("span");
  const bar = h("progress", { "aria-label": "Training progress" });
  const [chart, trouble] = [h("div.live"), h("div.outcome")];
  function show({ status, progress }, history) {
    fill(
      label,
      status === "queued" ? "Waiting for its turn…" : `${Math.floor(progress * 100)}% done`,
    );
    bar.value = progress;
    if (history?.iteration.length > 1) fill(chart, errorCurve(history, chart.clientWidth));
  }
  show(model);
  follow(`models/${model.id}`, signal, show, trouble);
  const note = h("span.muted", "Training goes on if you leave this page.");
  const cancel = actionForm(
    () => post(`models/${model.id}/cancel`).then(refresh),
    h("div.row", h("button", "Cancel"), note),
  );
  return card("Training", h("div.field", label, bar), chart, trouble, cancel);
}

async function follow(path, signal, show, trouble) {
  while (!signal.aborted) {
    try {
      const model = await get(path, { wait: POLL_SECONDS });
      if (!isUnfinished(model)) break;
      show(model, await get(`${path}/mse-history`));
      fill(trouble);
    } catch (error) {
      if (!(error.status >= 500)) break; // only an outage passes by itself
      fill(trouble, problem(error));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  if (!signal.aborted) refresh();
}
