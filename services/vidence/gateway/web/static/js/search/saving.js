// Turns the search on screen into a saved event, or adds its judgments to the event that it came from.

import { call } from "../api.js";
import { ask, field } from "../dialogs.js";
import { go } from "../router.js";
import { toast } from "../widgets.js";
import { CONDITIONS, Query } from "./query.js";

// The fields of the address that an event keeps.
const KEPT = ["q", ...CONDITIONS, "without", "like", "unlike", "file", "method"];

function showSaved(query, name) {
  go(query.dropping((field) => KEPT.includes(field)).with({ event: name }).url);
}

export function changesEvent(query) {
  return KEPT.some((name) => query.get(name));
}

export function saveAsEvent() {
  const query = new Query();
  const fields = [
    field("Name", { name: "name", required: true, value: query.get("q").split("\n")[0].slice(0, 80) }),
  ];
  const text = "An event keeps these words and examples. Search it again, refine it, or play its quiz.";
  ask({ title: "Save as an event", text, fields, confirm: "Save" }, async ({ name }) => {
    const { text, without, method, like, unlike } = query.request;
    const { event } = await call("SaveEvent", {
      event: { name: name.trim(), text, without, method, like, unlike },
    });
    showSaved(query, event.name);
    return `Saved “${event.name}”.`;
  });
}

export async function updateEvent() {
  const query = new Query();
  const { event: name, text, without, method, like, unlike } = query.request;
  // Conditions alone narrow the event's own words down, as they did in the search.
  const own = text && !query.get("q") ? (await call("GetEvent", { name })).event.text : "";
  await call("EditEvent", {
    name,
    text: `${own} ${text}`.trim() || undefined,
    without: without.length ? { phrases: without } : undefined,
    method: method || undefined,
    like,
    unlike,
  });
  showSaved(query, name);
  toast(`Updated “${name}”.`);
}
