// The first view: bring a table, pick a sample, or go back to an earlier one.

import { getFile } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { datasetName, moment, number } from "../lib/format.js";
import { link } from "../lib/navigation.js";
import { card } from "../parts/blocks.js";
import { outcome } from "../parts/feedback.js";
import { datasetUploader } from "../parts/new-dataset.js";
import { pagedTable } from "../parts/paged.js";
import { dropZone } from "../parts/upload.js";

const SAMPLES = [
  {
    name: "cars.csv",
    target: "mpg",
    title: "Cars",
    about: "Predict fuel economy from engine, weight and year, on the 392 cars of Auto MPG.",
  },
  {
    name: "quartic.csv",
    target: "y",
    title: "A curve",
    about:
      "500 noisy points that no straight line fits. Train Linear, then Auto, to see the difference.",
  },
];

const DATASET_COLUMNS = [
  { title: "Name", cell: (d) => h("a", { href: link(`datasets/${d.id}`) }, datasetName(d)) },
  { title: "Rows", numeric: true, cell: (d) => number(d.rows) },
  { title: "Columns", numeric: true, cell: (d) => d.columns.length },
  { title: "Added", numeric: true, cell: (d) => moment(d.created_at) },
];

export async function startView({ signal }) {
  const targets = new WeakMap();
  const [upload, datasets] = await Promise.all([
    datasetUploader(signal, (file) => targets.get(file)),
    pagedTable("Your tables", "datasets", DATASET_COLUMNS),
  ]);
  const { element, run } = outcome();
  const pick = (sample) =>
    run(async () => {
      const file = new File([await getFile(`assets/samples/${sample.name}`)], sample.name);
      targets.set(file, sample.target);
      await upload.take(file);
    });
  return [
    hero(),
    dropZone("Drop a table here", "CSV, Excel, Parquet or JSON, one row per example", upload.take),
    upload.element,
    h("h2", "Or try a sample"),
    h(
      "div.halves",
      SAMPLES.map((sample) => sampleButton(sample, pick)),
    ),
    element,
    datasets && card("Your tables", datasets),
  ];
}

function hero() {
  return h(
    "header.hero",
    h("h1", "From a table to a model you can trust"),
    h(
      "p.muted",
      "Choose a column to predict. Ordinate fits a model, tests it on rows it has not seen, and tells you plainly how good it is.",
    ),
  );
}

function sampleButton(sample, pick) {
  const onclick = () => pick(sample);
  return h("button.sample", { onclick }, h("strong", sample.title), h("span.muted", sample.about));
}
