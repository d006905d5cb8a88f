// The open event: its words, and its judgments, each of which can be played and taken back.

import { call, session } from "../api.js";
import { h, icon, refill } from "../dom.js";
import { clock, count } from "../format.js";
import { playVideo } from "../player/opening.js";
import { button, iconButton, thumbnail, toast } from "../widgets.js";
import { editEvent } from "./edit.js";

const SHOWN_AT_FIRST = 8;

export class EventPanel {
  /** `onEdited` gets the event's name, which may be a new one. */
  constructor(onEdited) {
    this.onEdited = onEdited;
    this.element = h("section.event-panel.panel", { hidden: true, "aria-label": "Saved event" });
  }

  show(event) {
    const isSame = JSON.stringify(event) === JSON.stringify(this.event);
    this.event = event;
    this.element.hidden = !event;
    if (event && !isSame) this.draw();
  }

  draw() {
    const { text, without, method, like, unlike } = this.event;
    const about = [
      without.length > 0 && `Without ${without.join(", ")}`,
      `Method: ${method || "auto"}`,
      `${count(like.length, "example")} for, ${unlike.length} against`,
    ];
    const edit = () => editEvent(this.event, this.onEdited);
    const showAll = () => ((this.showsAll = true), this.draw());
    const judgments = (verdict) => {
      const examples = this.event[verdict].toReversed(); // the newest first
      return examples
        .slice(0, this.showsAll ? Infinity : SHOWN_AT_FIRST)
        .map((it) => this.judgment(verdict, it));
    };
    const hasMore = !this.showsAll && Math.max(like.length, unlike.length) > SHOWN_AT_FIRST;
    refill(
      this.element,
      h(
        ".title",
        {},
        h(
          "div",
          {},
          h("p.words", {}, text || "No words"),
          h("p.quiet", {}, about.filter(Boolean).join(" · ")),
        ),
        session.may_write && button("", {}, edit, icon("edit"), "Edit"),
      ),
      h("ul.judgments", { "aria-label": "Judgments" }, judgments("like"), judgments("unlike")),
      hasMore && button(".plain", {}, showAll, `Show all ${count(like.length + unlike.length, "judgment")}`),
    );
  }

  judgment(verdict, example) {
    const { video, name, start_seconds } = example;
    const footage = start_seconds === undefined ? name : `${name} at ${clock(start_seconds)}`;
    const watch = () => playVideo(video, start_seconds ?? 0);
    return h(
      `li.${verdict}`,
      { title: footage },
      video
        ? button(
            ".shot",
            { "aria-label": `Watch ${footage}` },
            watch,
            thumbnail({ video_id: video }, start_seconds ?? 0),
          )
        : icon("film"),
      h("b.label", {}, verdict === "like" ? "Yes" : "No"),
      h("span.footage", {}, footage),
      session.may_write &&
        iconButton("close", `Take back ${footage}`, () => this.takeBack(verdict, example, footage)),
    );
  }

  async takeBack(verdict, example, footage) {
    const { name } = this.event;
    const edit = async (change) => {
      await call("EditEvent", { name, ...change });
      if (this.element.isConnected && this.event?.name === name) await this.onEdited(name);
    };
    await edit({ withdraw: [example] });
    toast(`Took back ${footage}.`, { undo: () => edit({ [verdict]: [example] }) });
  }
}
