// One result: its best moment, where its evidence lies, and what was seen.

import { mediaUrl } from "../api.js";
import { fill, h, shortcuts } from "../dom.js";
import { clock, middle, tenths } from "../format.js";
import { verdictBadge } from "../moments/verdict.js";
import { chips, coverSeconds, iconButton, loop, thumbnail, timeline } from "../widgets.js";

// Long enough that sweeping the pointer across the page renders nothing.
const HOVER_MILLISECONDS = 120;

export function bestSeconds(hit) {
  return hit.moments.length ? middle(hit.moments[0]) : coverSeconds(hit.video);
}

export class Card {
  /** `actions` has play(hit, seconds), judge(hit, verdict) and mark(hit, seconds). */
  constructor(actions) {
    const judge = (verdict) => () => this.hit.moments.length && actions.judge(this.hit, verdict);
    this.cover = h("button.cover", { onclick: () => actions.play(this.hit) });
    for (const name of ["pointerenter", "focus"]) this.cover.addEventListener(name, () => this.preview());
    for (const name of ["pointerleave", "blur", "click"])
      this.cover.addEventListener(name, () => this.endPreview());
    this.yes = iconButton("yes", "Yes, more like this (Y)", judge("like"));
    this.no = iconButton("close", "No, less like this (N)", judge("unlike"));
    this.evidence = h("div");
    this.name = h("h3");
    this.concepts = h("div");
    this.sureness = h("span");
    const onkeydown = shortcuts({
      y: judge("like"),
      n: judge("unlike"),
      m: () => actions.mark(this.hit, bestSeconds(this.hit)),
    });
    this.element = h(
      "li.card",
      { onkeydown },
      this.cover,
      this.evidence,
      h(".caption", {}, this.name, this.sureness, this.yes, this.no),
      this.concepts,
    );
  }

  show(hit, verdict) {
    const { video, moments } = hit;
    const seconds = bestSeconds(hit);
    if (!this.hit || seconds !== bestSeconds(this.hit) || moments.length !== this.hit.moments.length) {
      const time = moments.length ? [h("b", {}, clock(moments[0].start_seconds)), " / "] : [];
      fill(this.cover, thumbnail(video, seconds), h("span.time", {}, time, clock(video.duration_seconds)));
    }
    this.hit = hit;
    this.cover.ariaLabel = `Play ${video.name}`;
    this.name.textContent = this.name.title = video.name;
    this.yes.ariaPressed = verdict === "like";
    this.yes.hidden = this.no.hidden = !moments.length;
    fill(this.evidence, moments.length > 0 && timeline(moments, video.duration_seconds));
    fill(this.sureness, verdictBadge(hit.probability));
    fill(this.concepts, chips(moments[0]?.concepts ?? []));
    return this;
  }

  preview() {
    this.endPreview();
    this.timer = setTimeout(() => {
      const seconds = tenths(this.hit.moments[0]?.start_seconds ?? coverSeconds(this.hit.video));
      const onplaying = (event) => event.target.classList.add("playing");
      this.cover.append(loop(mediaUrl("GetPreview", this.hit.video, { seconds }), { onplaying }));
    }, HOVER_MILLISECONDS);
  }

  endPreview() {
    clearTimeout(this.timer);
    this.cover.querySelector("video")?.remove();
  }
}
