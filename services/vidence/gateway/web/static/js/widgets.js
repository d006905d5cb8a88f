// The parts that several pages use.

import { mediaUrl } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { folderOf, tenths } from "./format.js";

/** Shows its own failure, and ignores a second press while the first is at work. */
export function button(selector, properties, action, ...children) {
  const element = h(`button${selector}`, { type: "button", ...properties }, ...children);
  element.addEventListener("click", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    await attempt(action);
    element.ariaBusy = null;
  });
  return element;
}

export function iconButton(name, label, action, properties = {}) {
  return button(`.icon.${name}`, { title: label, "aria-label": label, ...properties }, action, icon(name));
}

export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    showFailure(error);
  }
}

export function showFailure(error) {
  if (error.name !== "AbortError") toast(error.message, { failed: true });
}

/** With `undo`, it offers to take back what it reports. */
export function toast(text, { failed = false, undo } = {}) {
  document.querySelector(".toast")?.remove();
  const element = h(
    `.toast${failed ? ".failed" : ""}`,
    { role: failed ? "alert" : "status", popover: "manual" },
    text,
    undo && button("", {}, () => (element.remove(), undo()), "Undo"),
  );
  // All that lies outside a modal dialog is hidden from screen readers.
  (document.querySelector("dialog[open]") ?? document.body).append(element);
  element.showPopover();
  setTimeout(() => element.remove(), failed || undo ? 10_000 : 4000);
}

/** The top of a page. */
export function heading(title, { eyebrow, lines }, ...actions) {
  const words = h("div", {}, eyebrow && h("p.eyebrow", {}, eyebrow), h("h1", {}, title), lines);
  return h(".heading", {}, words, actions);
}

export function note(text, action = null) {
  return h("p.note", {}, icon("alert"), h("span", {}, text), action);
}

export function notice(iconName, title, text, ...actions) {
  return h(".notice", {}, icon(iconName), h("h2", {}, title), h("p", {}, text), h(".actions", {}, actions));
}

export function failureNotice(error, retry) {
  const element = notice(
    "alert",
    "That did not work",
    error.message,
    button("", {}, retry, icon("retry"), "Try again"),
  );
  element.role = "alert";
  return element;
}

export function skeletons(selector, number) {
  return Array.from({ length: number }, () => h(`${selector}.skeleton`, { "aria-hidden": "true" }));
}

/** With no time it shows the cover. */
export function thumbnail(video, seconds) {
  const frame = h("span.frame");
  const failed = () => fill(frame, icon("alert")).setAttribute("title", "The video's file cannot be read.");
  const at = seconds === undefined
    ? { near_seconds: tenths(coverSeconds(video)) }
    : { seconds: tenths(seconds) };
  const src = mediaUrl("GetThumbnail", video, at);
  return fill(
    frame,
    h("img", {
      loading: "lazy",
      alt: "",
      draggable: false,
      src,
      onerror: failed,
      onload: () => frame.classList.add("loaded"),
    }),
  );
}

/** A time that shows what a video is about, and is near enough to its start to be quick to decode. */
export function coverSeconds(video) {
  return Math.min(video.duration_seconds / 2, 3);
}

export function loop(src, properties = {}) {
  return h("video", {
    src,
    muted: true,
    loop: true,
    autoplay: true,
    playsInline: true,
    disablePictureInPicture: true,
    ...properties,
  });
}

/** Where the moments lie in a video. The first is the strongest. */
export function timeline(moments, durationSeconds, markOf = () => h("i")) {
  const marks = moments.map((moment, rank) => {
    const mark = markOf(moment, rank);
    mark.style.setProperty("--from", moment.start_seconds / durationSeconds);
    mark.style.setProperty("--to", moment.end_seconds / durationSeconds);
    return mark;
  });
  return h(".timeline", {}, marks);
}

/** Where a video lies, which tells apart files of one name. */
export function folderLine(video) {
  const folder = folderOf(video);
  return folder && h(".folder.quiet", { title: folder }, h("bdi", {}, folder));
}

export function chips(words) {
  return h(
    "ul.chips",
    {},
    words.map((word) => h("li", {}, word)),
  );
}

/** The foot of a list that grows as it comes into view. `more` loads a page, and says if there is another. */
export function endless(more) {
  const foot = h(".foot");
  const observer = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && load(), {
    rootMargin: "600px",
  });
  async function load() {
    observer.disconnect();
    fill(foot, h(".spinner", { role: "status", "aria-label": "Loading more" }));
    try {
      if (await more()) observer.observe(foot);
      fill(foot);
    } catch (error) {
      if (error.name !== "AbortError") fill(foot, failureNotice(error, load));
    }
  }
  observer.observe(foot);
  return foot;
}

/** Makes the whole window take dropped files, for as long as the page is shown. */
export function acceptDrops(label, receive, signal) {
  const veil = h(".drop-veil", { hidden: true }, h("div", {}, icon("upload"), label));
  const on = (name, handle) =>
    window.addEventListener(
      name,
      (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        handle(event);
      },
      { signal },
    );
  on("dragover", () => (veil.hidden = false));
  on("dragleave", (event) => (veil.hidden = !event.relatedTarget));
  on("drop", (event) => {
    veil.hidden = true;
    attempt(() => receive(event.dataTransfer));
  });
  return veil;
}

/** Opens the browser's file chooser. */
export function chooseFiles(properties, receive) {
  const input = h("input", {
    type: "file",
    ...properties,
    onchange: () => attempt(() => receive([...input.files])),
  });
  input.click();
}
