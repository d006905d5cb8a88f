// The later steps of a search for events in order.

import { call, upload } from "../api.js";
import { ask, field } from "../dialogs.js";
import { h } from "../dom.js";
import { go } from "../router.js";

export async function addStep(query) {
  const { events } = await call("ListEvents");
  const choices = events.map(({ name }) => h("option", { value: name }, name));
  const fields = [
    field("What follows", { name: "words" }),
    field("Or an image or video of it", { name: "file", type: "file" }),
    choices.length > 0 &&
      h("label.field", {}, "Or a saved event", h("select", { name: "event" }, h("option"), choices)),
    field("Longest gap (s)", {
      name: "within",
      type: "number",
      min: 0,
      step: "any",
      value: query.get("within"),
    }),
  ];
  const text = "Finds videos in which one thing happens after another.";
  ask(
    { title: "And then", text, fields, confirm: "Add step" },
    async ({ words, file, event, within }, signal) => {
      if ([words.trim(), file.name, event].filter(Boolean).length !== 1)
        throw new Error("Give one of these: words, a file or a saved event.");
      let step = event ? `event:${event}` : `words:${words.trim()}`;
      if (file.name) step = `file:${(await upload("UploadExample", file, { signal })).file_id}/${file.name}`;
      const next = query.with({ within });
      next.fields.append("then", step);
      go(next.url);
    },
  );
}
