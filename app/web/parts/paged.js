// A table of one of the API's lists, which grows a page at a time.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { table } from "./blocks.js";
import { actionForm } from "./feedback.js";

const PAGE = 25;

/** Resolves to null when the list is empty. */
export async function pagedTable(label, path, columns) {
  const element = h("div.stack");
  const items = [];
  async function extend(cursor) {
    const page = await get(path, { limit: PAGE, cursor });
    items.push(...page.items);
    const more =
      page.next && actionForm(() => extend(page.next), h("div", h("button", "Show more")));
    fill(element, table(label, columns, items), more);
  }
  await extend();
  return items.length ? element : null;
}
