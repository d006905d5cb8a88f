// Changes to videos. The page learns their results from the stream of changes, as it does anyone else's.

import { call, stream } from "../api.js";
import { ask, checkbox, field } from "../dialogs.js";
import { h } from "../dom.js";
import { videosOf } from "../events/edit.js";
import { count, parseTags, recorded } from "../format.js";

const VIDEOS_PER_CALL = 1000;

const named = (videos) => (videos.length === 1 ? videos[0].name : count(videos.length, "video"));

function* selections(videos) {
  for (let start = 0; start < videos.length; start += VIDEOS_PER_CALL)
    yield { videos: videos.slice(start, start + VIDEOS_PER_CALL).map((video) => video.video_id) };
}

/** What adding these tags would replace, in a sentence, or nothing. */
function lossOf(videos, tags) {
  for (const [name, value] of Object.entries(tags)) {
    const differing = videos.filter((video) => Object.hasOwn(video.tags, name) && video.tags[name] !== value);
    if (!differing.length) continue;
    const others =
      differing.length > 1 ? `, and ${count(differing.length - 1, "more video")} another ${name}` : "";
    return `${differing[0].name} has ${name}=${differing[0].tags[name]}${others}. A video has one value for each tag.`;
  }
  return "";
}

export function tag(videos) {
  const consent = checkbox("Replace the old value", { name: "replace" });
  consent.hidden = true;
  const fields = [
    field("Tags", { name: "tags", required: true, placeholder: "trip=Rome, year=2019" }),
    consent,
  ];
  ask({ title: `Tag ${named(videos)}`, fields, confirm: "Add tags" }, async ({ tags, replace }) => {
    const set_tags = parseTags(tags);
    const loss = lossOf(videos, set_tags);
    consent.hidden = !loss;
    if (loss && !replace) throw new Error(loss);
    for (const selection of selections(videos)) await call("TagVideos", { selection, set_tags });
  });
}

export function untag(video, name) {
  return call("TagVideos", { selection: { videos: [video.video_id] }, remove_tags: [name] });
}

export function redate(videos) {
  const fields = [
    field("Day", { name: "day", type: "date" }),
    field("Time at which it begins", { name: "time", type: "time", step: 1 }),
    checkbox("Go back to the date that was found", { name: "reset" }),
  ];
  const text = videos.length === 1 && recorded(videos[0]);
  ask({ title: `Date ${named(videos)}`, text, fields, confirm: "Set the date" }, async (given) => {
    if (!given.day && !given.reset) throw new Error("Give the day. The time may stay empty.");
    const time = new Date(`${given.day}T${given.time || "00:00"}`);
    const date = given.reset ? undefined : { time, day_only: !given.time };
    for (const selection of selections(videos)) await call("DateVideos", { selection, date });
  });
}

export async function retry(videos) {
  for (const selection of selections(videos)) await stream("RetryVideos", { selection });
}

export async function remove(videos) {
  const ids = new Set(videos.map((video) => video.video_id));
  const { events } = await call("ListEvents");
  const weakened = events.filter((event) => videosOf(event).some((id) => ids.has(id)));
  const names = weakened.map(({ name }) => `“${name}”`).join(", ");
  const fields = weakened.length > 0 && [
    h("p.problem", {}, `This takes examples away from ${names}, unless you keep them.`),
    checkbox("Keep the frames that the events have judged", { name: "keep" }),
  ];
  const uploaded = videos.some((video) => !video.paths.length);
  const text = `All that Vidence stored is erased${uploaded ? ", including the uploaded copy" : ""}. Your own files are not touched, and later scans leave them out.`;
  const title = `Remove ${named(videos)}?`;
  ask({ title, text, fields, confirm: "Remove", dangerous: true }, async ({ keep }) => {
    let removed = 0;
    for (const selection of selections(videos))
      removed += Number((await call("DeleteVideos", { selection, keep_examples: Boolean(keep) })).count);
    return `Removed ${count(removed, "video")}.`;
  });
}
