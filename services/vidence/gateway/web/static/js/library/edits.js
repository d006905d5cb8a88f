// Changes to videos. The page learns their results from the stream of changes, as it does anyone else's.

import { call, stream } from "../api.js";
import { ask, field } from "../dialogs.js";
import { count, parseTags } from "../format.js";

const selection = (videos) => ({ videos: videos.map((video) => video.video_id) });
const named = (videos) => (videos.length === 1 ? videos[0].name : count(videos.length, "video"));

export function tag(videos) {
  const fields = field("Tags", { name: "tags", required: true, placeholder: "trip=Rome, year=2019" });
  ask({ title: `Tag ${named(videos)}`, fields, confirm: "Add tags" }, async ({ tags }) => {
    await call("TagVideos", { selection: selection(videos), set_tags: parseTags(tags) });
  });
}

export function untag(video, name) {
  return call("TagVideos", { selection: selection([video]), remove_tags: [name] });
}

export function retry(videos) {
  return stream("RetryVideos", { selection: selection(videos) });
}

export function remove(videos) {
  const uploaded = videos.some((video) => !video.paths.length);
  const text = `All that Vidence stored is erased${uploaded ? ", including the uploaded copy" : ""}. Your own files are not touched.`;
  ask({ title: `Remove ${named(videos)}?`, text, confirm: "Remove", dangerous: true }, async () => {
    const { count: removed } = await call("DeleteVideos", { selection: selection(videos) });
    return `Removed ${count(removed, "video")}.`;
  });
}
