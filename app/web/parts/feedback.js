// Errors, warnings, and the state of work that the user started.

import { fill, h } from "../lib/dom.js";

export const problem = (error) => h("p.notice.bad", { role: "alert" }, error.message);

export function warnings(notices) {
  const items = notices.map(({ message }) => h("li", message));
  return items.length > 0 && h("ul.notice.warn", { "aria-label": "Warnings" }, items);
}

/** An area that shows what a piece of work returns, or why it failed. One runs at a time. */
export function outcome() {
  const element = h("div.outcome.stack", { "aria-live": "polite" });
  async function run(work) {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(element, await work().catch(problem));
    element.ariaBusy = null;
  }
  return { element, run };
}

/** A form whose `submit` may be slow or fail. */
export function actionForm(submit, ...children) {
  const { element, run } = outcome();
  function onsubmit(event) {
    event.preventDefault();
    run(submit);
  }
  const oninput = () => fill(element); // an answer must not stand beside inputs that have changed
  return h("form.stack", { onsubmit, oninput }, children, element);
}

/** Fills a placeholder when its content arrives, so that one slow part holds up no other. */
export function later(content) {
  const { element, run } = outcome();
  element.ariaLive = null;
  run(() => content);
  return element;
}

/** A button that deletes something for good, once the user agrees. */
export function deleteButton(what, run, work) {
  const onclick = () => confirm(`Delete ${what}? This cannot be undone.`) && run(work);
  return h("button.danger", { type: "button", "aria-label": `Delete ${what}`, onclick }, "Delete");
}
