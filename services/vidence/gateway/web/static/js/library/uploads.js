// The queue of uploads. It belongs to the tab's session, so it goes on while another page is shown.

import { access, send, session, upload } from "../api.js";
import { fill, h, refill } from "../dom.js";
import { count, size } from "../format.js";
import { pause } from "../timing.js";
import { iconButton, note, toast } from "../widgets.js";

const AT_ONCE = 2;
const SHOWN = 5;
const RETRY_MILLISECONDS = 2000;
// A file that a running server keeps failing on is given up, so that it holds up no others.
const MOST_ATTEMPTS = 5;
// The server is down, is busy, or lost the connection.
const PASSING_CAUSES = ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED", "CANCELLED"];

const entries = new Set();
export const uploadsElement = h("ul.uploads", { "aria-label": "Uploads" });
const troubleElement = document.querySelector(".status").appendChild(h(".upload-trouble"));

const active = () => [...entries].filter((entry) => !entry.error);

addEventListener("beforeunload", (event) => active().length && event.preventDefault());
access.signal.addEventListener("abort", () => [...entries].forEach(forget));

export function addFiles(files, tags = {}) {
  if (access.signal.aborted) return;
  for (const file of files) {
    const name = storable(file.name);
    entries.add({
      file,
      name,
      tags,
      progress: h("progress", { value: 0, "aria-label": `Upload of ${name}` }),
    });
  }
  advance();
}

/** Lists something that could not even be queued. */
export function addFailure(name, error) {
  entries.add({ name, error });
  advance();
}

function storable(text) {
  return text.toWellFormed().replace(/\p{Cc}/gu, " ");
}

function forget(entry) {
  entries.delete(entry);
  entry.sending?.abort();
}

function advance() {
  const waiting = active();
  for (const entry of waiting.slice(0, AT_ONCE)) if (!entry.sending) start(entry);
  const failed = [...entries].filter((entry) => entry.error);
  refill(
    uploadsElement,
    [...waiting.slice(0, SHOWN), ...failed].map(row),
    waiting.length > SHOWN && h("li.quiet", {}, `and ${count(waiting.length - SHOWN, "more file")}`),
  );
  const trouble = [
    failed.length && `${count(failed.length, "upload")} failed.`,
    waiting.some((entry) => entry.isHeldUp) && "Uploads will go on when the server answers again.",
  ].filter(Boolean);
  fill(
    troubleElement,
    trouble.length && note(trouble.join(" "), h("a", { href: "/library" }, "Show the uploads")),
  );
}

async function start(entry) {
  const { signal } = (entry.sending = new AbortController());
  try {
    const { known, video } = await persist(entry, signal);
    if (known)
      toast(`The library has ${entry.name} already${video.name === entry.name ? "" : `, as ${video.name}`}.`);
    entries.delete(entry);
  } catch (error) {
    entry.error = error.message;
  }
  entry.sending = null;
  advance();
}

/** Sends the file, and again after a cause that passes. Sending a file twice stores it once. */
async function persist(entry, signal) {
  const { file, name } = entry;
  if (file.size > session.max_upload_bytes)
    throw new Error(`The file has ${size(file.size)}, and the limit is ${size(session.max_upload_bytes)}.`);
  const tags = Object.fromEntries(Object.entries(entry.tags).map(([tag, value]) => [tag, storable(value)]));
  const first = { header: { name, size_bytes: file.size, tags } };
  const onProgress = (share) => (entry.progress.value = share || 0);
  const holdUp = (isHeldUp) => (Object.assign(entry, { isHeldUp }), advance());
  for (let attempt = 1; ; attempt++) {
    try {
      return await upload("UploadVideo", file, { first, signal, onProgress });
    } catch (error) {
      if (!PASSING_CAUSES.includes(error.code) || attempt === MOST_ATTEMPTS) throw error;
    }
    holdUp(true);
    do await pause(RETRY_MILLISECONDS * attempt);
    while (!signal.aborted && !(await send("/api/session").catch(() => false)));
    holdUp(false);
  }
}

function row(entry) {
  const { file, name, tags, error, isHeldUp } = entry;
  const retry = () => (forget(entry), addFiles([file], tags));
  const state = isHeldUp ? h("span.quiet", {}, "Waiting for the server") : entry.progress;
  return h(
    "li",
    {},
    h("span.name", {}, name),
    error ? h("span.problem", {}, error) : [state, h("span.quiet", {}, size(file.size))],
    error && file && iconButton("retry", `Upload ${name} again`, retry),
    iconButton("close", `${error ? "Dismiss" : "Cancel"} ${name}`, () => (forget(entry), advance())),
  );
}
