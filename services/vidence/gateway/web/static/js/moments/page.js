// All the moments of the search in the address, across the library or in the video that `in` names.

import { call } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { despiteLosses } from "../search/losses.js";
import { Query } from "../search/query.js";
import { endless, heading, note, notice } from "../widgets.js";
import { collectionButton } from "./collection.js";
import { momentList, momentRow } from "./list.js";

const VIDEOS_PER_PAGE = 24;
const GUESS_PERCENT = 20;

export async function show(element, signal) {
  let query = new Query();
  const showIfEmpty = () => list.children.length || list.replaceWith(noneProbable(query));
  const list = momentList({ "aria-label": "Moments" }, showIfEmpty, signal);
  const only = ({ video }) =>
    !query.get("in") &&
    h("a", { href: `/moments?${query.with({ in: video.video_id }).fields}` }, "Only this video");
  let page = {};
  const more = async () => {
    const search = { ...query.request, page_size: VIDEOS_PER_PAGE, page_token: page.next_page_token };
    page = await call("FindMoments", { search, video: query.get("in") }, signal);
    list.append(...page.moments.map((found) => momentRow(found, only(found))));
    return page.next_page_token;
  };
  const notes = await despiteLosses(query, (left) => ((query = left), more()), signal);
  const back = h("a.button", { href: query.with({ in: "" }).url }, icon("search"), "Back to the search");
  const subject =
    query.text || query.get("event") || (query.examples.length ? "Like the examples" : "Anything");
  fill(
    element,
    heading("Moments", { lines: h("p.quiet.words", {}, subject) }, h(".actions", {}, collectionButton(), back)),
    [...notes, ...page.notes].map((text) => note(text)),
    list.children.length ? list : noneProbable(query),
    page.next_page_token && endless(more),
  ).classList.add("narrow");
}

function noneProbable(query) {
  const wider = query.with({ least: GUESS_PERCENT });
  const canWiden = Number(query.get("least") || Infinity) > GUESS_PERCENT;
  return notice(
    "search",
    "No moment is probable enough",
    "The least probability is among the search's filters.",
    canWiden && h("a.button", { href: `/moments?${wider.fields}` }, `Show guesses from ${GUESS_PERCENT}%`),
  );
}
