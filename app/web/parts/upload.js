// Sends a file. If the service cannot read it, asks the user to settle how.

import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { readingOptions } from "../lib/schema.js";
import { disclosure } from "./blocks.js";
import { outcome } from "./feedback.js";
import { optionGroup } from "./options.js";

// The controls that say how each file is read. They keep what was typed from one try to the next.
const readings = new WeakMap();

/**
 * `take(file)` runs `send(post, file)`, which calls `post(path, {query, accept})` to upload and
 * returns what to show. `offer(file)` shows the reading options of a file that was taken before.
 */
export async function uploader(send) {
  const schemas = await readingOptions();
  const { element, run } = outcome();
  const options = h("div");
  const offer = (file) => fill(options, rereadForm(file, take));
  async function attempt(file) {
    if (!readings.has(file)) readings.set(file, optionGroup(schemas));
    fill(options);
    return send((path, call) => post(file, path, call, element), file).catch((error) => {
      if (error.status !== 422) throw error;
      offer(file);
      focusRemedy(options, error);
      throw error;
    });
  }
  const take = (file) => run(() => attempt(file));
  return { element: h("div.upload.stack", element, options), take, offer };
}

function post(file, path, { query, accept }, status) {
  const onProgress = showProgress(status, file);
  const reading = readings.get(file).read();
  return request("POST", path, { body: file, query: { ...reading, ...query }, accept, onProgress });
}

function showProgress(status, file) {
  const label = h("span", `Sending ${file.name}…`);
  const bar = h("progress", { value: 0, "aria-label": "Upload" });
  fill(status, h("div.field", label, bar));
  return (share) => {
    bar.value = share;
    if (share < 1) return;
    label.textContent = `Reading ${file.name}…`;
    bar.removeAttribute("value");
  };
}

function rereadForm(file, take) {
  function onsubmit(event) {
    event.preventDefault();
    take(file);
  }
  const button = h("div", h("button.primary", "Read again"));
  const form = h("form.stack", { onsubmit }, readings.get(file).element, button);
  return disclosure("Change how the file is read", form);
}

/** Opens the options at the one that the service's message names, if it names any. */
function focusRemedy(options, { message }) {
  const named = message.match(/\w+/g).findLast((word) => options.querySelector(`[name="${word}"]`));
  if (!named) return;
  options.querySelector("details").open = true;
  options.querySelector(`[name="${named}"]`).focus();
}

/** A file chooser that also takes a dropped file. */
export function dropZone(title, hint, take) {
  const input = h("input.unseen", { type: "file", "aria-label": title, onchange });
  const zone = h("label.drop", { ondragover: mark, ondragleave: mark, ondrop });
  function onchange() {
    if (input.files.length) take(input.files[0]);
    input.value = ""; // so that choosing the same file again, once corrected, is a change
  }
  function mark(event) {
    zone.classList.toggle("over", event.type === "dragover");
  }
  function ondrop(event) {
    mark(event);
    if (event.dataTransfer.files.length) take(event.dataTransfer.files[0]);
  }
  fill(zone, input, h("strong", title), h("span.muted", hint), h("span.button", "Choose a file"));
  return zone;
}
