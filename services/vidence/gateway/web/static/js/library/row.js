// One video in the library.

import { session } from "../api.js";
import { h, icon, refill } from "../dom.js";
import { facts } from "../format.js";
import { play } from "../player/opening.js";
import { button, folderLine, iconButton, thumbnail } from "../widgets.js";
import { redate, remove, retry, tag, untag } from "./edits.js";

const STATES = {
  STATE_PENDING: ["pending", "Waiting"],
  STATE_SEARCHABLE: ["searchable", "Searchable"],
  STATE_FAILED: ["failed", "Failed"],
  STATE_MISSING: ["missing", "File missing"],
};

export class Row {
  constructor(onSelect) {
    this.checkbox = h("input", {
      type: "checkbox",
      onchange: () => onSelect(this.video, this.checkbox.checked),
    });
    this.progress = h("progress", { "aria-label": "Indexing" });
    this.element = h("li.row");
  }

  show(video) {
    if (JSON.stringify(video) === JSON.stringify(this.video)) return this;
    this.video = video;
    this.checkbox.ariaLabel = `Select ${video.name}`;
    if (!video.indexing) this.progress.removeAttribute("value");
    const [state, label] = STATES[video.state];
    const cover = video.microshots
      ? h(
          "button.cover",
          { "aria-label": `Play ${video.name}`, onclick: () => play({ video, moments: [] }) },
          thumbnail(video),
        )
      : h("span.cover", {}, h("span.frame.loaded", {}, icon(video.error ? "alert" : "film")));
    const tags = Object.entries(video.tags)
      .sort()
      .map(([name, value]) => {
        const takeOff =
          session.may_write &&
          button("", { "aria-label": `Take off the tag ${name}` }, () => untag(video, name), icon("close"));
        return h("li", {}, h("span", {}, `${name}=${value}`), takeOff);
      });
    refill(
      this.element,
      session.may_write && this.checkbox,
      cover,
      h(
        ".about",
        {},
        h("h3", { title: video.paths.join("\n") }, video.name),
        h("p.quiet", {}, facts(video)),
        video.paths.length > 0 && folderLine(video),
        video.error && h("p.problem", {}, video.error),
        video.warning && h("p.quiet", {}, video.warning),
        tags.length > 0 && h("ul.chips", {}, tags),
      ),
      video.indexing
        ? h("span.state.pending", {}, "Indexing", this.progress)
        : h(`span.state.${state}`, {}, label),
      session.may_write &&
        h(
          ".tools",
          {},
          video.error && !video.indexing && iconButton("retry", `Retry ${video.name}`, () => retry([video])),
          iconButton("tag", `Tag ${video.name}`, () => tag([video])),
          iconButton("date", `Date ${video.name}`, () => redate([video])),
          iconButton("remove", `Remove ${video.name}`, () => remove([video])),
        ),
    );
    return this;
  }
}
