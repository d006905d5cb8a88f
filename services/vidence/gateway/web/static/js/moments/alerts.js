// The matches of the saved events, as they come.

import { call, session } from "../api.js";
import { fill, h } from "../dom.js";
import { follow } from "../follow.js";
import { attempt, endless, heading, notice } from "../widgets.js";
import { momentList } from "./list.js";
import { matchRow } from "./matches.js";

const PAGE_SIZE = 50;

export async function show(element, signal) {
  const empty = notice(
    "eye",
    "No alert yet",
    "Save a search as an event, and videos that show it will appear here.",
  );
  const showIfEmpty = () => (empty.hidden = list.children.length > 0);
  const list = momentList({ "aria-label": "Alerts", "aria-live": "polite" }, showIfEmpty, signal);
  let page = null;
  const more = async () => {
    const request = { page_size: PAGE_SIZE, before_cursor: page?.matches.at(-1).cursor };
    page = await call("ListMatches", request, signal);
    list.append(...page.matches.map(matchRow));
    return page.matches.length === PAGE_SIZE;
  };
  const hasMore = await more();
  const about = h("p.quiet", {}, "Each new video and each camera is checked for every saved event.");
  showIfEmpty();
  const webhooks = session.is_operator && h("a.button", { href: "/webhooks" }, "Webhooks");
  fill(element, heading("Alerts", { lines: about }, webhooks), empty, list, hasMore && endless(more));
  element.classList.add("narrow");

  const request = { cursor: page.cursor };
  const receive = ({ match, cursor }) => {
    request.cursor = cursor;
    if (match) list.prepend(matchRow(match));
    showIfEmpty();
  };
  const restart = () => attempt(() => show(element, signal));
  follow("FollowMatches", request, { receive, restart }, signal);
}
