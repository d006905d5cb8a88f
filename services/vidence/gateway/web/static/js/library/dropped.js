// Finds the videos among dropped files and folders.

import { count, FOLDER_TAG } from "../format.js";
import { toast } from "../widgets.js";
import { addFailure, addFiles } from "./uploads.js";

// Browsers know no type for many of these. A test holds them to VIDEO_EXTENSIONS in common/sources/walk.py.
const VIDEO_EXTENSIONS = `264 265 360 3g2 3gp 3gpp asf avi dav dif divx dv dvr-ms f4v flv gif h264 h265 hevc
  insv ivf m1v m2t m2ts m2v m4v mjpeg mjpg mk3d mkv mod mov mp4 mpe mpeg mpg mpv mqv mts mxf ogm ogv osv ps
  qt rm rmvb tod tp trp ts vob vro webm wmv wtv xvid y4m`.split(/\s+/);

const UNREADABLE = "The browser cannot read this. If its name has odd characters, rename it.";

export function isVideo({ name, type }) {
  const isKnown = VIDEO_EXTENSIONS.some((extension) => name.toLowerCase().endsWith(`.${extension}`));
  return !name.startsWith(".") && (type.startsWith("video/") || isKnown);
}

/** A file that is dropped by itself is always tried. In a folder, only videos are. */
export async function addDropped({ items }) {
  const dropped = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  let passedOver = 0;
  for (const [entry, file] of dropped) {
    if (entry?.isDirectory) passedOver += await addVideosIn(entry);
    else addFiles([file]);
  }
  if (passedOver) toast(`Passed over ${count(passedOver, "file")} of other kinds.`);
}

/** Returns how many files it passed over. What cannot be read is listed, and stops nothing else. */
async function addVideosIn(folder) {
  const videos = [];
  let passedOver = 0;
  for (const entry of await entriesOf(folder)) {
    if (entry.isDirectory) {
      passedOver += await addVideosIn(entry);
      continue;
    }
    const file = await new Promise(entry.file.bind(entry)).catch(() => null);
    // A browser may not even give the name of a file that it cannot open.
    if (entry.name && !isVideo(file ?? { name: entry.name, type: "" })) passedOver += 1;
    else if (file) videos.push(file);
    else addFailure(nameOf(entry, folder), UNREADABLE);
  }
  addFiles(videos, { [FOLDER_TAG]: folder.fullPath.slice(1) });
  return passedOver;
}

function nameOf(entry, folder) {
  return entry.name ? entry.fullPath.slice(1) : `A file in ${folder.fullPath.slice(1)}`;
}

async function entriesOf(folder) {
  const reader = folder.createReader();
  const entries = [];
  try {
    for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length;)
      entries.push(...batch);
  } catch {
    addFailure(folder.fullPath.slice(1), UNREADABLE);
  }
  return entries;
}
