// The queue of uploads. It belongs to the tab, so it goes on while another page is shown.

import { upload } from "../api.js";
import { h, refill } from "../dom.js";
import { count, size } from "../format.js";
import { iconButton, toast } from "../widgets.js";

const AT_ONCE = 2;
const SHOWN = 5;
// Browsers know no type for many of these. A test holds them to VIDEO_EXTENSIONS in common/walk.py.
const VIDEO_EXTENSIONS = `264 3g2 3gp 3gpp asf avi dif divx dv dvr-ms f4v flv gif h264 h265 hevc insv ivf m1v
  m2t m2ts m2v m4v mk3d mkv mod mov mp4 mpe mpeg mpg mpv mqv mts mxf ogm ogv ps qt rm rmvb tod tp trp ts vob
  vro webm wmv wtv xvid y4m`.split(/\s+/);

const entries = new Set();
export const uploadsElement = h("ul.uploads", { "aria-label": "Uploads" });

const active = () => [...entries].filter((entry) => !entry.error);

addEventListener("beforeunload", (event) => active().length && event.preventDefault());

export function addFiles(files) {
  for (const file of files)
    entries.add({ file, progress: h("progress", { value: 0, "aria-label": `Upload of ${file.name}` }) });
  advance();
}

/** A file that is dropped by itself is always tried. In a folder, only videos are. */
export async function addDropped({ items }) {
  const dropped = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  let passedOver = 0;
  for (const [entry, file] of dropped) {
    const found = entry?.isDirectory ? await filesUnder(entry) : [file];
    const videos = entry?.isDirectory ? found.filter(isVideo) : found;
    passedOver += found.length - videos.length;
    addFiles(videos);
  }
  if (passedOver) toast(`Passed over ${count(passedOver, "file")} of other kinds.`);
}

export function isVideo({ name, type }) {
  const isKnown = VIDEO_EXTENSIONS.some((extension) => name.toLowerCase().endsWith(`.${extension}`));
  return !name.startsWith(".") && (type.startsWith("video/") || isKnown);
}

async function filesUnder(entry) {
  if (entry.isFile) return [await new Promise(entry.file.bind(entry))];
  const reader = entry.createReader();
  const files = [];
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length;) {
    for (const child of batch) files.push(await filesUnder(child));
  }
  return files.flat();
}

function advance() {
  for (const entry of active().slice(0, AT_ONCE)) if (!entry.sending) start(entry);
  const waiting = active();
  const shown = [...waiting.slice(0, SHOWN), ...[...entries].filter((entry) => entry.error)];
  refill(
    uploadsElement,
    shown.map(row),
    waiting.length > SHOWN && h("li.quiet", {}, `and ${count(waiting.length - SHOWN, "more file")}`),
  );
}

async function start(entry) {
  const { file } = entry;
  const { signal } = (entry.sending = new AbortController());
  try {
    const first = { header: { name: file.name, size_bytes: file.size } };
    const { known, video } = await upload("UploadVideo", file, {
      first,
      signal,
      onProgress: (share) => (entry.progress.value = share || 0),
    });
    if (known)
      toast(`The library has ${file.name} already${video.name === file.name ? "" : `, as ${video.name}`}.`);
    entries.delete(entry);
  } catch (error) {
    entry.error = file.size ? error.message : "The file is empty.";
  }
  entry.sending = null;
  advance();
}

function row(entry) {
  const { file, error } = entry;
  const retry = () => (entries.delete(entry), addFiles([file]));
  const cancel = () => (entries.delete(entry), entry.sending?.abort(), advance());
  return h(
    "li",
    {},
    h("span.name", {}, file.name),
    error ? h("span.problem", {}, error) : [entry.progress, h("span.quiet", {}, size(file.size))],
    error && iconButton("retry", `Upload ${file.name} again`, retry),
    iconButton("close", `Cancel ${file.name}`, cancel),
  );
}
