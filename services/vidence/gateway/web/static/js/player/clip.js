// Downloads a moment as a clip.

import { download } from "../api.js";
import { ask } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { clock, peak, tenths } from "../format.js";
import { button, thumbnail } from "../widgets.js";

const SHORTEST_SECONDS = 4;
// The server's limit.
const LONGEST_SECONDS = 300;
const BEFORE_SECONDS = 2;
const AFTER_SECONDS = 4;
const TYPING_MILLISECONDS = 250;

/** A brief match gets some room on both sides. Of one that is too long, the part around its peak is offered. */
function spanOf(match) {
  const { start_seconds: start, end_seconds: end } = match;
  if (end - start <= LONGEST_SECONDS - 0.1) {
    const room = Math.max(0, SHORTEST_SECONDS - (end - start)) / 2;
    return [start - room, end + room];
  }
  const first = Math.floor(
    Math.max(start, Math.min(peak(match) - LONGEST_SECONDS / 2, end - LONGEST_SECONDS)),
  );
  return [first, first + LONGEST_SECONDS];
}

/** One end of the clip: its time, and the picture that is seen there. */
class End {
  /** The picture is `offset` seconds from the time, because a clip stops just before its end. */
  constructor(video, label, name, offset) {
    Object.assign(this, { video, offset });
    const oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.showPicture(), TYPING_MILLISECONDS);
    };
    this.input = h("input", { name, type: "number", min: 0, step: "any", required: true, oninput });
    this.picture = h("span");
    this.element = h("label.field", {}, label, this.input, this.picture);
  }

  within(seconds) {
    return Math.min(Math.max(0, seconds), this.video.duration_seconds);
  }

  set(seconds) {
    this.input.value = tenths(this.video.tags?.camera ? Math.max(0, seconds) : this.within(seconds));
    this.showPicture();
  }

  showPicture() {
    fill(this.picture, thumbnail(this.video, this.within(Number(this.input.value) + this.offset)));
  }
}

/** Offers the match, if there is one, and the seconds around the time on screen, if there is one. */
export function downloadClip(video, match, seconds) {
  const ends = [
    new End(video, "From (s)", "start_seconds", 0),
    new End(video, "To (s)", "end_seconds", -0.1),
  ];
  const choose = (times) => ends.forEach((end, side) => end.set(times[side]));
  const offers = [
    match && ["The match", spanOf(match)],
    seconds !== undefined && [
      `Around ${clock(seconds)}`,
      [seconds - BEFORE_SECONDS, seconds + AFTER_SECONDS],
    ],
  ].filter(Boolean);
  choose(offers[0][1]);
  const fields = [
    h(
      ".pair",
      {},
      ends.map((end) => end.element),
    ),
    offers.length > 1 &&
      h(
        ".pair",
        {},
        offers.map(([label, times]) => button("", {}, () => choose(times), label)),
      ),
  ];
  const text = "An MP4 with sound, cut to the frame.";
  ask({ title: "Download a clip", text, fields, confirm: "Download" }, (span, signal) => {
    const name = `${video.name.replace(/\.\w+$/, "")} ${span.start_seconds}-${span.end_seconds}s.mp4`;
    return download("GetClip", { video: video.video_id, ...span }, name, signal);
  });
}
