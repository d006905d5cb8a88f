// Feeds a <video>: with the file itself where the browser can play it, and otherwise with segments.

import { call, mediaUrl, send } from "../api.js";

const SEGMENTS_AHEAD = 2;

function next(target, names, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const done = new AbortController();
    for (const name of names)
      target.addEventListener(name, (event) => (done.abort(), resolve(event)), { signal: done.signal });
    signal.addEventListener("abort", () => (done.abort(), reject(signal.reason)), { signal: done.signal });
  });
}

/** Runs until the signal aborts it, or playback fails for good. */
export async function feed(element, video, seconds, signal) {
  const playback = await call("GetPlayback", { video: video.video_id }, signal);
  if (playback.original_plays) {
    element.src = mediaUrl("GetOriginal", video);
    element.currentTime = seconds;
    await next(element, ["loadedmetadata", "error"], signal);
    // A browser that lacks the codec fails, or plays only the sound.
    if (element.videoWidth) {
      await next(element, ["error"], signal);
      seconds = element.currentTime;
    }
  }
  await feedSegments(element, video, playback, seconds, signal);
}

async function feedSegments(element, video, { segment_seconds, segment_type }, seconds, signal) {
  const Source = window.MediaSource ?? window.ManagedMediaSource;
  if (!Source?.isTypeSupported(segment_type)) throw new Error("This browser cannot play H.264 video.");
  const source = new Source();
  const url = URL.createObjectURL(source);
  element.disableRemotePlayback = true; // an iPhone opens no source without this
  element.src = url;
  await next(source, ["sourceopen"], signal).finally(() => URL.revokeObjectURL(url));
  const duration = (source.duration = video.duration_seconds);
  element.currentTime = seconds;
  const buffer = source.addSourceBuffer(segment_type);
  const last = Math.max(0, Math.ceil(duration / segment_seconds - 0.01) - 1);

  // The browser drops what it no longer needs, so it alone knows what it holds.
  function holds(number) {
    const [start, end] = [number * segment_seconds, Math.min((number + 1) * segment_seconds, duration)];
    const { buffered } = buffer;
    return Array.from(buffered, (_, range) => range).some(
      (range) => buffered.start(range) <= start + 0.2 && buffered.end(range) >= end - 0.2,
    );
  }

  let appended = null;
  while (!element.error) {
    const current = Math.min(Math.floor(element.currentTime / segment_seconds), last);
    const wanted = Array.from({ length: SEGMENTS_AHEAD + 1 }, (_, ahead) => current + ahead);
    const number = wanted.find((each) => each <= last && !holds(each));
    if (number === undefined || number === appended) {
      if (holds(last) && source.readyState === "open") source.endOfStream();
      await next(element, ["timeupdate", "seeking", "error"], signal);
      appended = null;
      continue;
    }
    const data = await (await send(mediaUrl("GetSegment", video, { number }), { signal })).arrayBuffer();
    buffer.timestampOffset = number * segment_seconds;
    buffer.appendBuffer(data);
    await next(buffer, ["updateend"], signal);
    appended = number;
  }
  throw new Error("The browser could not decode this video.");
}
