// Turns a file into a dataset, and remembers the last file so that it can be read another way.

import { go } from "../lib/navigation.js";
import { uploader } from "./upload.js";

const LONGEST_NAME = 200;
let latest;

export const fileOf = (dataset) => (latest?.id === dataset.id ? latest.file : undefined);

/** Opens the new dataset, unless the user has gone elsewhere meanwhile. */
export function datasetUploader(signal, targetOf = () => undefined) {
  return uploader(async (post, file) => {
    const { id } = await post("datasets", { query: { name: file.name.slice(0, LONGEST_NAME) } });
    latest = { id, file };
    if (!signal.aborted) go(`datasets/${id}`, { target: targetOf(file) });
  });
}
