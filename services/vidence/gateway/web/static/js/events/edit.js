// Changes a saved event's name, words and method.

import { call } from "../api.js";
import { ask, field } from "../dialogs.js";
import { h } from "../dom.js";
import { parsePhrases } from "../format.js";
import { MethodChoice } from "../search/methods.js";

/** The ids of the library's videos that an event has judgments of. */
export function videosOf({ like, unlike }) {
  return [...like, ...unlike].map(({ video }) => video);
}

/** `onSaved` gets the event's name, which may be a new one. */
export async function editEvent({ name, text, without, method }, onSaved) {
  const methods = new MethodChoice();
  await methods.load();
  methods.offer(method);
  methods.element.value = method;
  const before = { name, text, without: without.join(", "), method };
  const fields = [
    field("Name", { name: "name", value: name, required: true }),
    field("Words", { name: "text", value: text, rows: 3 }, "textarea"),
    field("Without", {
      name: "without",
      value: before.without,
      placeholder: "Anything that must not be seen",
    }),
    h("label.field", {}, "Method", methods.element),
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
    });
    await onSaved(event.name);
    return `Saved “${event.name}”.`;
  });
}
