// Predicts every row of a file, and saves the answer as CSV.

import { h } from "../lib/dom.js";
import { card, field } from "./blocks.js";
import { save } from "./download.js";
import { withInterval } from "./predict-row.js";
import { dropZone, uploader } from "./upload.js";

// Their names travel in the address, whose length is limited.
const MAX_COPIED = 100;

export async function predictFileCard(model) {
  const key = h("input", { placeholder: "Optional, such as an ID" });
  const average = h("input", { type: "checkbox" });
  const upload = await uploader(async (post, file) => {
    const keep = [
      ...new Set([key.value.trim(), ...model.features.slice(0, MAX_COPIED)].filter(Boolean)),
    ];
    const options = { keep, unknown: average.checked ? "average" : undefined };
    const predict = (interval) =>
      post(`models/${model.id}/predict`, {
        query: { ...options, ...interval },
        accept: "text/csv",
      });
    return deliver(
      await withInterval(predict),
      `${file.name.replace(/\.\w+$/, "")}-predictions.csv`,
    );
  });
  return card(
    "Predict a whole file",
    field("Another column to copy into the answer", key),
    h("label.row", average, "Use the average for gaps and unknown categories"),
    dropZone(
      "Drop rows to predict",
      "You get a CSV file of inputs, predictions and intervals",
      upload.take,
    ),
    upload.element,
  );
}

function deliver(blob, name) {
  save(blob, name);
  return h(
    "p.notice.good",
    `Downloaded ${name}. If it has a warning column, check the rows marked there.`,
  );
}
