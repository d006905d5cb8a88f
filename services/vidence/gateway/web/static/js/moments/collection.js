// Moments gathered across searches, to be joined in a reel or taken to an editing program.
// The browser keeps only their ids and times, and apart for each session.

import { call, download, session } from "../api.js";
import { ask } from "../dialogs.js";
import { fill, h, icon, refill } from "../dom.js";
import { count, length, middle, span } from "../format.js";
import { button, iconButton, thumbnail, toast } from "../widgets.js";

const FORMATS = {
  mp4: "Reel: one MP4 video",
  otio: "Timeline: OpenTimelineIO",
  xml: "Timeline: Final Cut XML, for Premiere and Resolve",
  edl: "Timeline: EDL",
  csv: "Timeline: CSV",
};

const storageKey = () => `vidence-collection/${session.session_id ?? ""}`;
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

function collected() {
  try {
    return [...JSON.parse(localStorage.getItem(storageKey()))];
  } catch {
    return [];
  }
}

function keep(spans) {
  localStorage.setItem(storageKey(), JSON.stringify(spans));
  showCounts();
}

function showCounts() {
  for (const element of document.querySelectorAll(".collected")) showCount(element);
}

function showCount(element) {
  const { length: size } = collected();
  element.hidden = !size;
  return fill(element, icon("collect"), `Collection (${size})`);
}

addEventListener("storage", showCounts);

export function collect(video, { start_seconds, end_seconds }) {
  const added = { video: video.video_id, start_seconds, end_seconds };
  const others = () => collected().filter((it) => !isSame(it, added));
  keep([...others(), added]);
  toast(`The collection has ${count(collected().length, "moment")}.`, { undo: () => keep(others()) });
}

export function collectionButton() {
  return showCount(button(".plain.collected", {}, openCollection));
}

/** The collected videos by id, without those that have gone. */
async function videosOf(spans) {
  const find = (video) =>
    call("GetVideo", { video }).then(
      (found) => [video, found.video],
      (error) => (error.code === "NOT_FOUND" ? null : Promise.reject(error)),
    );
  const ids = [...new Set(spans.map((it) => it.video))];
  return new Map((await Promise.all(ids.map(find))).filter(Boolean));
}

async function openCollection() {
  const videos = await videosOf(collected());
  const list = h("ol.collection", { "aria-label": "Collected moments" });
  const total = h("p.quiet", { role: "status" });
  const show = (spans) => {
    keep(spans);
    const row = (it, place) => {
      const [video, others] = [videos.get(it.video), spans.toSpliced(place, 1)];
      const name = `${video.name} at ${span(it)}`;
      return h(
        "li",
        {},
        thumbnail(video, middle(it)),
        h("span.name", {}, video.name, h("small.quiet", {}, span(it))),
        iconButton("up", `Move ${name} up`, () => show(others.toSpliced(place - 1, 0, it)), {
          disabled: !place,
        }),
        iconButton("close", `Take out ${name}`, () => show(others)),
      );
    };
    refill(list, spans.map(row));
    const seconds = spans.reduce((sum, it) => sum + it.end_seconds - it.start_seconds, 0);
    const empty = () => (show([]), toast("The collection is empty.", { undo: () => show(spans) }));
    refill(
      total,
      `${count(spans.length, "moment")}, ${length(seconds)}. `,
      spans.length > 0 && button(".plain", {}, empty, "Empty it"),
    );
  };
  show(collected().filter((it) => videos.has(it.video)));
  const options = Object.entries(FORMATS).map(([value, label]) => h("option", { value }, label));
  const fields = [list, total, h("label.field", {}, "Download as", h("select", { name: "format" }, options))];
  const text = "A timeline points at the original files. An uploaded video must be linked by hand.";
  ask({ title: "Collection", text, fields, confirm: "Download" }, ({ format }, signal) => {
    const spans = collected();
    if (format === "mp4") return download("GetReel", { spans }, "reel.mp4", signal);
    const request = { spans, format: `TIMELINE_FORMAT_${format.toUpperCase()}` };
    return download("GetTimeline", request, `timeline.${format}`, signal);
  });
}
