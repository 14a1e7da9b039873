// Saves an answer as a file. A plain link could not carry the API key.

import { h } from "../lib/dom.js";

const TIME_TO_START_MS = 60_000;

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIME_TO_START_MS);
}
