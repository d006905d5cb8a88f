// Downloads a moment as a clip.

import { mediaUrl, send } from "../api.js";
import { ask, field } from "../dialogs.js";
import { h } from "../dom.js";
import { tenths } from "../format.js";

const BEFORE_SECONDS = 2;
const AFTER_SECONDS = 4;

/** Offers the span, or with no end a few seconds around the time. */
export function downloadClip(video, seconds, endSeconds) {
  const [start, end] = endSeconds ? [seconds, endSeconds] : [seconds - BEFORE_SECONDS, seconds + AFTER_SECONDS];
  const time = (label, name, value) =>
    field(label, { name, value: tenths(value), type: "number", min: 0, step: "any", required: true });
  const fields = h(
    ".pair",
    {},
    time("From (s)", "start_seconds", Math.max(0, start)),
    time("To (s)", "end_seconds", Math.min(video.duration_seconds, end)),
  );
  ask(
    { title: "Download a clip", text: "An MP4 with sound, cut to the frame.", fields, confirm: "Download" },
    async (span) => {
      const href = URL.createObjectURL(await (await send(mediaUrl("GetClip", video, span))).blob());
      const download = `${video.name.replace(/\.\w+$/, "")} ${span.start_seconds}-${span.end_seconds}s.mp4`;
      h("a", { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  );
}
