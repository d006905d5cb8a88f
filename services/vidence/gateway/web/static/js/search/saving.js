// Turns the search on screen into a saved event, or adds its judgments to the event that it came from.

import { call } from "../api.js";
import { ask, field } from "../dialogs.js";
import { go } from "../router.js";
import { toast } from "../widgets.js";
import { Query } from "./query.js";

function showSaved(query, name) {
  go(query.with({ q: "", like: "", unlike: "", file: "", method: "", event: name }).url);
}

export function saveAsEvent() {
  const query = new Query();
  const fields = [
    field("Name", { name: "name", required: true, value: query.get("q").split("\n")[0].slice(0, 80) }),
  ];
  const text = "An event keeps these words and examples. Search it again, refine it, or play its quiz.";
  ask({ title: "Save as an event", text, fields, confirm: "Save" }, async ({ name }) => {
    const event = {
      name: name.trim(),
      text: query.get("q"),
      method: query.get("method"),
      ...query.judgments,
    };
    await call("SaveEvent", { event });
    showSaved(query, event.name);
    return `Saved “${event.name}”.`;
  });
}

export async function updateEvent() {
  const query = new Query();
  const name = query.get("event");
  const { event } = await call("JudgeEvent", { name, ...query.judgments });
  if (query.get("q") || query.get("method")) {
    const reworded = {
      ...event,
      text: query.get("q") || event.text,
      method: query.get("method") || event.method,
    };
    await call("SaveEvent", { event: reworded, replace: true });
  }
  showSaved(query, name);
  toast(`Updated “${name}”.`);
}
