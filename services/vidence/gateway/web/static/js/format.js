// Numbers as people read them.

export function clock(seconds) {
  const whole = Math.floor(seconds + 0.001);
  const two = (number) => String(number % 60).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return whole < 3600
    ? `${minutes}:${two(whole)}`
    : `${Math.floor(minutes / 60)}:${two(minutes)}:${two(whole)}`;
}

export function count(number, noun) {
  return `${Number(number).toLocaleString("en")} ${noun}${Number(number) === 1 ? "" : "s"}`;
}

export function length(seconds) {
  if (seconds < 120) return count(Math.round(seconds), "second");
  return seconds < 7200
    ? count(Math.round(seconds / 60), "minute")
    : count(Math.round(seconds / 3600), "hour");
}

export function size(bytes) {
  if (bytes < 1000) return count(bytes, "byte");
  const power = Math.min(3, Math.floor(Math.log10(bytes) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["kB", "MB", "GB"][power - 1]}`;
}

export function percent(share) {
  return `${Math.round(share * 100)}%`;
}

export function day(timestamp) {
  return new Date(timestamp).toLocaleDateString(undefined, { dateStyle: "medium" });
}

export function minute(timestamp) {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** When a moment was recorded, as exactly as that is known, or nothing. */
export function clockTime(video, { clock_time }) {
  if (!clock_time) return "";
  const timeStyle = video.day_only ? undefined : "medium";
  return new Date(clock_time).toLocaleString(undefined, { dateStyle: "medium", timeStyle });
}

const DATE_SOURCES = {
  DATE_SOURCE_NAME: "from the file's name",
  DATE_SOURCE_SIDECAR: "from a sidecar file",
  DATE_SOURCE_CONTAINER: "from the file's creation time",
  DATE_SOURCE_CAMERA: "from the date of filming in the file",
  DATE_SOURCE_USER: "set by a user",
};

export function recorded(video) {
  if (!video.recorded_at) return "It has no recording date.";
  const when = clockTime(video, { clock_time: video.recorded_at });
  return `Recorded ${[when, DATE_SOURCES[video.date_source]].filter(Boolean).join(", ")}.`;
}

export function middle(moment) {
  return (moment.start_seconds + moment.end_seconds) / 2;
}

/** The time of a found moment's clearest frame. */
export function peak(moment) {
  const { start_seconds, end_seconds, peak_seconds } = moment;
  return start_seconds <= peak_seconds && peak_seconds <= end_seconds ? peak_seconds : middle(moment);
}

export function span({ start_seconds, end_seconds }) {
  return `${clock(start_seconds)}–${clock(end_seconds)}`;
}

/** The tag that an upload from a dropped folder gets, since it has no path. */
export const FOLDER_TAG = "from-folder";

export function folderOf({ paths, tags }) {
  return paths[0]?.replace(/\/[^/]*$/, "") ?? tags[FOLDER_TAG] ?? "";
}

/** What is known of a video, on one line. */
export function facts(video) {
  const known = [
    video.microshots && clock(video.duration_seconds),
    video.width && `${video.width}×${video.height}`,
    Number(video.size_bytes) && size(video.size_bytes),
    video.recorded_at && day(video.recorded_at),
  ];
  return known.filter(Boolean).join(" · ");
}

/** "trip=Rome, year=2019". A comma starts a new tag only where a name and "=" follow it. */
export function parseTags(text) {
  const pairs = text.split(/,(?=[^,]*=)/).map((pair) => pair.trim());
  const tags = new Map();
  for (const pair of pairs.filter(Boolean)) {
    const [, name, value] = pair.match(/^([^=]+)=(.*)$/)?.map((part) => part.trim()) ?? [];
    if (!name) throw new Error(`“${pair}” is not a tag: write it as name=value.`);
    if (tags.has(name) && tags.get(name) !== value)
      throw new Error(`A video has one value for each tag, and “${name}” is given two.`);
    tags.set(name, value);
  }
  return Object.fromEntries(tags);
}

/** "people, a car" */
export function parsePhrases(text) {
  return text
    .split(/[,，、]/)
    .map((phrase) => phrase.trim())
    .filter(Boolean);
}

/** Rounded down, so that it never passes the end of a video. */
export function tenths(seconds) {
  return Math.floor(seconds * 10 + 0.001) / 10;
}
