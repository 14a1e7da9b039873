// The API key: asked for when the service wants one, and kept until the tab closes.

import { h } from "./dom.js";

const ITEM = "ordinate-key";
let question;

export const storedKey = () => sessionStorage.getItem(ITEM);

/** Calls that are refused together share one dialog. */
export function askForKey(refusal) {
  question ??= ask(refusal).finally(() => (question = undefined));
  return question;
}

async function ask(refusal) {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[ -~]+\\s*", // what a header can carry
    autocomplete: "current-password",
  });
  const dialog = keyDialog(input, refusal);
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  dialog.remove();
  if (!dialog.returnValue) throw new Error("This service needs its API key. Reload to enter it.");
  sessionStorage.setItem(ITEM, input.value.trim());
}

function keyDialog(input, refusal) {
  return h(
    "dialog",
    { "aria-label": "Enter the API key" },
    h(
      "form.stack",
      { method: "dialog" },
      h("h2", "Enter the API key"),
      h("p.muted", "Whoever runs this service has it. It is kept until you close this tab."),
      refusal && h("p.notice.bad", { role: "alert" }, refusal),
      h("label.field", h("span", "API key"), input),
      h("button.primary", { value: "given" }, "Continue"),
    ),
  );
}
