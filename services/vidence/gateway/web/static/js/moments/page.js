// All the moments of the search in the address, across the library or in the video that `in` names.

import { call } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { Query } from "../search/query.js";
import { endless, notice } from "../widgets.js";
import { momentRow } from "./list.js";

const VIDEOS_PER_PAGE = 24;

export async function show(element, signal) {
  const query = new Query();
  const list = h("ol.moment-list", { "aria-label": "Moments" });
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
  await more();
  const back = h("a.button", { href: query.with({ in: "" }).url }, icon("search"), "Back to the search");
  const subject = query.get("q") || query.get("event") || "Like the examples";
  fill(
    element,
    h(".heading", {}, h("div", {}, h("h1", {}, "Moments"), h("p.quiet.words", {}, subject)), back),
    page.notes.map((note) => h("p.note", {}, icon("alert"), note)),
    list.children.length
      ? list
      : notice("search", "No moment is probable enough", "Lower the least probability in the search's filters."),
    page.next_page_token && endless(more),
  ).classList.add("narrow");
}
