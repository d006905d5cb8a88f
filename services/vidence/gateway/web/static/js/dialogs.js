// Modal dialogs, and the forms that they ask with.

import { h, rememberFocus } from "./dom.js";
import { button, showFailure, toast } from "./widgets.js";

/** A modal dialog, which leaves the page when it closes. */
export function modal(selector, label, ...children) {
  const dialog = h(`dialog${selector}`, { "aria-label": label }, ...children);
  closeOnBackdrop(dialog);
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

/** The attribute `closedby` would also close it on the second half of the double click that opened it. */
function closeOnBackdrop(dialog) {
  dialog.addEventListener("mousedown", ({ target, detail, clientX, clientY }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    const isOutside = clientX < left || clientX > right || clientY < top || clientY > bottom;
    if (target === dialog && isOutside && detail === 1) dialog.close();
  });
}

/**
 * Asks, and stays open until `action(values, signal)` has taken the form's values with no error. The signal is
 * aborted when the dialog closes. What the action returns is shown as a toast.
 */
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
  const asking = new AbortController();
  dialog.addEventListener("close", () => asking.abort());
  document.activeElement.select?.(); // so that typing replaces a suggested value
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    problem.textContent = "";
    try {
      const done = await action(Object.fromEntries(new FormData(form)), asking.signal);
      dialog.close();
      if (done) toast(done);
    } catch (error) {
      if (dialog.open) problem.textContent = error.message;
      else showFailure(error);
    }
    submit.ariaBusy = null;
  });
}

export function field(label, properties, tag = "input") {
  return h("label.field", {}, label, h(tag, { autocomplete: "off", ...properties }));
}

export function checkbox(label, properties) {
  return h("label.check", {}, h("input", { type: "checkbox", ...properties }), label);
}
