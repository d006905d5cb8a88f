// Changes a saved event's name, words and method, and when it alerts.

import { call } from "../api.js";
import { ask, field } from "../dialogs.js";
import { h } from "../dom.js";
import { parsePhrases, parseTags } from "../format.js";
import { MethodChoice } from "../search/methods.js";

/** The ids of the library's videos that an event has judgments of. */
export function videosOf({ like, unlike }) {
  return [...like, ...unlike].map(({ video }) => video);
}

/** `onSaved` gets the event's name, which may be a new one. */
export async function editEvent({ name, text, without, method, alerting }, onSaved) {
  const methods = new MethodChoice();
  await methods.load();
  methods.offer(method);
  methods.element.value = method;
  const before = {
    name,
    text,
    without: without.join(", "),
    method,
    threshold: String(Number((100 * alerting.threshold).toFixed(4))),
    quiet: String(alerting.quiet_seconds),
    tags: Object.entries(alerting.filter?.tags ?? {})
      .map((tag) => tag.join("="))
      .join(", "),
  };
  const number = (label, key, range) =>
    field(label, { name: key, value: before[key], type: "number", step: "any", required: true, ...range });
  const fields = [
    field("Name", { name: "name", value: name, required: true }),
    field("Words", { name: "text", value: text, rows: 3 }, "textarea"),
    field("Without", {
      name: "without",
      value: before.without,
      placeholder: "Anything that must not be seen",
    }),
    h("label.field", {}, "Method", methods.element),
    h(
      ".pair",
      {},
      number("Alert from (%)", "threshold", { min: 20, max: 100 }),
      number("Quiet time (s)", "quiet", { min: 0 }),
    ),
    field("Alert only for these tags", { name: "tags", value: before.tags, placeholder: "camera=door" }),
  ];
  ask({ title: "Edit the event", fields, confirm: "Save" }, async (values) => {
    // Only what was changed is sent, so that an edit in another window is not undone.
    const changed = (key, convert = String) =>
      values[key] === before[key] ? undefined : convert(values[key].trim());
    const { event } = await call("EditEvent", {
      name,
      new_name: changed("name"),
      text: changed("text"),
      without: changed("without", (typed) => ({ phrases: parsePhrases(typed) })),
      method: changed("method"),
      alerting: {
        threshold: changed("threshold", (typed) => typed / 100),
        quiet_seconds: changed("quiet", Number),
        filter: changed("tags", (typed) => ({ ...alerting.filter, tags: parseTags(typed) })),
      },
    });
    await onSaved(event.name);
    return `Saved “${event.name}”.`;
  });
}
