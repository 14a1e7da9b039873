// The command that makes the form's prediction from a terminal.

import { h } from "../lib/dom.js";
import { storedKey } from "../lib/key.js";
import { outcome } from "./feedback.js";

/** Follows the row's inputs. The key is named, never shown. */
export function curlSnippet(reference, row) {
  const code = h("code");
  const update = () => (code.textContent = command(reference, row.read()));
  row.element.addEventListener("input", update);
  update();
  const { element, run } = outcome();
  const button = h("button", { onclick: () => run(() => copy(code)) }, "Copy command");
  return [h("pre", code), h("div.row", button, element)];
}

function command(reference, row) {
  const url = new URL(`models/${reference}/predict`, document.baseURI).href;
  const key = storedKey() ? ['-H "Authorization: Bearer $ORDINATE_API_KEY"'] : [];
  const body = JSON.stringify({ rows: [row] });
  return [`curl ${quoted(url)}`, ...key, `-d ${quoted(body)}`].join(" \\\n  ");
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

async function copy(code) {
  getSelection().selectAllChildren(code);
  // Browsers offer the clipboard only to localhost and HTTPS.
  if (!navigator.clipboard) return h("span.muted", "Selected: press Ctrl+C or ⌘C.");
  await navigator.clipboard.writeText(code.textContent);
  return h("span.muted", "Copied.");
}
