// What can be done with a search as a whole.

import { session } from "../api.js";
import { h, icon } from "../dom.js";
import { collectionButton } from "../moments/collection.js";
import { addStep } from "../moments/steps.js";
import { link } from "../router.js";
import { button, toast } from "../widgets.js";
import { changesEvent, saveAsEvent, updateEvent } from "./saving.js";

async function copyLink() {
  await navigator.clipboard.writeText(location.href);
  toast("The link to this search is copied.");
}

export function barOf(query, lookCloser) {
  if (query.isEmpty) return [h("h2", {}, "Newest in the library"), collectionButton()];
  const event = query.get("event");
  const page = (href, iconName, label) => h("a.button.plain", { href }, icon(iconName), label);
  return [
    h("h2", {}, "Best matches"),
    !event &&
      h("p.keys", {}, h("kbd", {}, "Y"), " or ", h("kbd", {}, "N"), " on a result refines the search"),
    button(".plain", {}, () => addStep(query), icon("next"), "Then…"),
    button(".plain", {}, lookCloser, icon("search"), "Look closer"),
    !query.steps && page(link("/moments", query.fields), "film", "All moments"),
    collectionButton(),
    navigator.clipboard && button(".plain", {}, copyLink, icon("link"), "Copy link"),
    event && page(link("/report", { event }), "chart", "Evidence"),
    session.may_write && [
      event && page(link("/quiz", { event }), "eye", "Quiz"),
      !event && !query.steps && button("", {}, saveAsEvent, icon("save"), "Save as event"),
      event && changesEvent(query) && button("", {}, updateEvent, icon("save"), "Update event"),
    ],
  ];
}
