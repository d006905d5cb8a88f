// The library's changes. One stream serves every page of a tab, and ends with the tab's session.

import { access, call } from "./api.js";
import { follow } from "./follow.js";
import { throttled } from "./timing.js";

const news = new EventTarget();

export async function presentCursor() {
  return (await call("ListVideos", { page_size: 1 })).cursor;
}

/** A page that loads after the cursor was given misses no change. `restart` is called if the server forgets it. */
export function startWatching(cursor, restart) {
  const request = { cursor, with_progress: true };
  const receive = ({ change, progress }) => {
    if (change) request.cursor = change.cursor;
    news.dispatchEvent(new CustomEvent(change ? "change" : "progress", { detail: change ?? progress }));
  };
  follow("WatchChanges", request, { receive, restart }, access.signal);
}

/** A change has no `video` if that has been removed, or handed to someone else. */
export function onChange(handle, signal) {
  news.addEventListener("change", ({ detail }) => handle(detail), { signal });
}

export function onProgress(handle, signal) {
  news.addEventListener("progress", ({ detail }) => handle(detail), { signal });
}

/** Runs `reload` when a video changes whose id is among those that `shownIds()` gives. */
export function onChangeOf(shownIds, reload, signal) {
  const reloadSoon = throttled(reload, signal);
  onChange(({ video_id }) => shownIds().includes(video_id) && reloadSoon(), signal);
}

/** Whether the footage that was shown of this video has gone, or been replaced. */
export function outdates(change, video) {
  return change.video?.generation !== video.generation;
}
