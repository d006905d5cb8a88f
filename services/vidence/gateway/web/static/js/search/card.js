// One result: its best moment, where its evidence lies, and what was seen.

import { mediaUrl } from "../api.js";
import { fill, h } from "../dom.js";
import { clock, clockTime, peak, span, tenths } from "../format.js";
import { evidence } from "../moments/evidence.js";
import { collect } from "../moments/collection.js";
import { verdictBadge } from "../moments/verdict.js";
import { coverSeconds, folderLine, iconButton, loop, thumbnail, timeline } from "../widgets.js";

// Long enough that sweeping the pointer across the page renders nothing.
const HOVER_MILLISECONDS = 120;
// A moment may last for minutes, so its preview starts just before its clearest frame.
const PREVIEW_LEAD_SECONDS = 1;
const PICTURED_STEPS = 4;

export function bestSeconds(hit) {
  return hit.moments.length ? peak(hit.moments[0]) : coverSeconds(hit.video);
}

/** Collects the best moment, or each step's. */
export function collectHit({ video, moments, steps }) {
  for (const moment of steps ? moments : moments.slice(0, 1)) collect(video, moment);
}

export class Card {
  /** `actions` has play(hit) and judge(hit, verdict). */
  constructor(actions) {
    const judge = (verdict) => () => actions.judge(this.hit, verdict);
    this.cover = h("button.cover", { onclick: () => actions.play(this.hit) });
    for (const name of ["pointerenter", "focus"]) this.cover.addEventListener(name, () => this.preview());
    for (const name of ["pointerleave", "blur", "click"])
      this.cover.addEventListener(name, () => this.endPreview());
    this.yes = iconButton("yes", "Yes, more like this (Y)", judge("like"));
    this.no = iconButton("close", "No, less like this (N)", judge("unlike"));
    this.collect = iconButton("collect", "Collect this moment (C)", () => collectHit(this.hit));
    this.evidence = h("div");
    this.name = h("h3");
    this.folder = h("div");
    this.reasons = h("div");
    this.sureness = h("span");
    this.element = h(
      "li.card",
      {},
      this.cover,
      this.evidence,
      h(".caption", {}, this.name, this.sureness, this.yes, this.no, this.collect),
      this.folder,
      this.reasons,
    );
  }

  /** `verdict` is this search's own on the video. `hit.saved` is its event's. */
  show(hit, verdict) {
    const { video, moments, steps, saved, copies = [] } = (this.hit = hit);
    this.showCover();
    this.cover.ariaLabel = `Play ${video.name}`;
    this.name.textContent = video.name;
    this.name.title = video.paths[0] ?? video.name;
    this.yes.ariaPressed = verdict === "like";
    this.yes.hidden = this.no.hidden = this.collect.hidden = !moments.length;
    fill(this.evidence, moments.length > 0 && timeline(moments, video.duration_seconds));
    fill(this.sureness, verdictBadge(hit.probability));
    const step = (label, place) => h("li", {}, h("span", {}, label), span(moments[place]));
    const remarks = [
      video.state === "STATE_MISSING" && "File missing",
      saved && `Saved as ${saved === "like" ? "yes" : "no"}`,
      moments.length > 0 && clockTime(video, moments[0]),
      copies.length > 0 && `${copies.length} ${copies.length > 1 ? "copies" : "copy"}`,
    ].filter(Boolean);
    fill(
      this.reasons,
      steps ? h("ol.steps", {}, steps.map(step)) : evidence(moments[0], remarks),
    );
    return this;
  }

  /** Where another result has the same name, the folder tells them apart. */
  showFolder(hasNamesake) {
    fill(this.folder, hasNamesake && folderLine(this.hit.video));
  }

  showCover() {
    const { video, moments, steps } = this.hit;
    const pictured = moments.length ? moments.slice(0, steps ? PICTURED_STEPS : 1).map(peak) : [undefined];
    const start = moments.length > 0 && clock(moments[0].start_seconds);
    const state = JSON.stringify([video.content_hash, pictured, start]);
    if (state === this.coverState) return;
    this.coverState = state;
    fill(
      this.cover,
      h(
        "span.pictures",
        {},
        pictured.map((seconds) => thumbnail(video, seconds)),
      ),
      h("span.time", {}, start && [h("b", {}, start), " / "], clock(video.duration_seconds)),
    );
  }

  preview() {
    this.endPreview();
    this.timer = setTimeout(() => {
      const start = this.hit.moments[0]?.start_seconds ?? 0;
      const seconds = tenths(Math.max(start, bestSeconds(this.hit) - PREVIEW_LEAD_SECONDS));
      const onplaying = (event) => event.target.classList.add("playing");
      this.cover.append(loop(mediaUrl("GetPreview", this.hit.video, { seconds }), { onplaying }));
    }, HOVER_MILLISECONDS);
  }

  endPreview() {
    clearTimeout(this.timer);
    this.cover.querySelector("video")?.remove();
  }
}
