// A list of moments, each of which can be played and cut out.

import { onChange, outdates } from "../changes.js";
import { h } from "../dom.js";
import { clockTime, peak, span } from "../format.js";
import { downloadClip } from "../player/clip.js";
import { play } from "../player/opening.js";
import { folderLine, iconButton, thumbnail } from "../widgets.js";
import { evidence } from "./evidence.js";
import { collect } from "./collection.js";
import { verdictBadge } from "./verdict.js";

const shown = new WeakMap();

/** A list for `momentRow`s, which lose their rows as their videos go. `onLoss` is called after that. */
export function momentList(properties, onLoss, signal) {
  const list = h("ol.moment-list", properties);
  onChange((change) => {
    for (const row of [...list.children]) {
      const found = shown.get(row);
      if (found.video.video_id !== change.video_id) continue;
      if (!outdates(change, found.video)) {
        found.video = change.video;
        continue;
      }
      row.remove();
      onLoss();
    }
  }, signal);
  return list;
}

export function momentRow(found, ...details) {
  const { video, moment } = found;
  const where = `${video.name} at ${span(moment)}`;
  const row = h(
    "li.panel",
    {},
    h(
      "button.cover",
      { "aria-label": `Play ${where}`, onclick: () => play({ video: found.video, moments: [moment] }) },
      thumbnail(video, peak(moment)),
      h("span.time", {}, h("b", {}, span(moment))),
    ),
    h(
      "div",
      {},
      h("h3", {}, video.name),
      folderLine(video),
      h("p", {}, verdictBadge(moment.probability), h("span.quiet", {}, clockTime(video, moment)), details),
      evidence(moment),
    ),
    h(
      "div",
      {},
      iconButton("collect", `Collect ${where}`, () => collect(video, moment)),
      iconButton("download", `Download ${where}`, () => downloadClip(video, moment)),
    ),
  );
  shown.set(row, found);
  return row;
}
