// A moment as a row, which plays it and cuts it out.

import { h } from "../dom.js";
import { clock, middle } from "../format.js";
import { playAlone } from "../player/alone.js";
import { downloadClip } from "../player/clip.js";
import { chips, iconButton, thumbnail } from "../widgets.js";
import { verdictBadge } from "./verdict.js";

export function momentRow({ video, moment }, ...details) {
  const span = `${clock(moment.start_seconds)}–${clock(moment.end_seconds)}`;
  const cut = () => downloadClip(video, moment.start_seconds, moment.end_seconds);
  return h(
    "li.panel",
    {},
    h(
      "button.cover",
      { "aria-label": `Play ${video.name} at ${span}`, onclick: () => playAlone(video, [moment]) },
      thumbnail(video, middle(moment)),
      h("span.time", {}, h("b", {}, span)),
    ),
    h("div", {}, h("h3", {}, video.name), h("p", {}, verdictBadge(moment.probability), details), chips(moment.concepts)),
    iconButton("download", `Download ${video.name} at ${span}`, cut),
  );
}
