// Modal dialogs, and the forms that they ask with.

import { h, rememberFocus } from "./dom.js";
import { button, toast } from "./widgets.js";

/** A modal dialog, which leaves the page when it closes. */
export function modal(selector, label, ...children) {
  const dialog = h(`dialog${selector}`, { "aria-label": label }, ...children);
  dialog.setAttribute("closedby", "any");
  // The browser gives the focus back only if what opened the dialog is still on the page.
  const restoreFocus = rememberFocus();
  dialog.addEventListener("close", () => {
    dialog.remove();
    if (document.activeElement === document.body) restoreFocus();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Asks, and stays open until `action` has taken the form's values with no error. */
export function ask({ title, text, fields = [], confirm, dangerous = false }, action) {
  const problem = h("p.problem", { role: "alert" });
  const submit = h(dangerous ? "button.danger" : "button.primary", {}, confirm);
  const cancel = button("", {}, () => dialog.close(), "Cancel");
  const form = h(
    "form",
    {},
    h("h2", {}, title),
    text && h("p.quiet", {}, text),
    fields,
    problem,
    h(".actions", {}, cancel, submit),
  );
  const dialog = modal(".ask", title, form);
  document.activeElement.select?.(); // so that typing replaces a suggested value
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    try {
      const done = await action(Object.fromEntries(new FormData(form)));
      dialog.close();
      if (done) toast(done);
    } catch (error) {
      problem.textContent = error.message;
    }
    submit.ariaBusy = null;
  });
}

export function field(label, properties, tag = "input") {
  return h("label.field", {}, label, h(tag, { autocomplete: "off", ...properties }));
}
