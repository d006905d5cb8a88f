// A saved event's match, with the Yes and No that teach the event.

import { call, session } from "../api.js";
import { h, icon } from "../dom.js";
import { minute } from "../format.js";
import { link } from "../router.js";
import { button, toast } from "../widgets.js";
import { momentRow } from "./list.js";

export function matchRow(match) {
  const event = h("a", { href: link("/", { event: match.event }) }, match.event);
  const when = h("span.quiet", {}, minute(match.matched_at));
  return momentRow(match, event, when, session.may_write && answers(match));
}

function answers(match) {
  const choice = (selector, picture, label, answer) => {
    const choose = async () => {
      await call("AnswerMatch", { match_id: match.match_id, answer });
      for (const it of both) it.ariaPressed = String(it === element);
      toast(`“${match.event}” has learnt from that.`);
    };
    const properties = { "aria-pressed": String(match.answer === answer) };
    const element = button(selector, properties, choose, icon(picture), label);
    return element;
  };
  const both = [choice(".yes", "yes", "Yes", true), choice(".no", "close", "No", false)];
  return h("span.answers", { role: "group", "aria-label": `Does it show ${match.event}?` }, both);
}
