// The selected videos, which need not all have rows, and the bar of what can be done with them.

import { h, icon, refill } from "../dom.js";
import { button } from "../widgets.js";
import { remove, retry, tag } from "./edits.js";

export class Selection {
  /** `list` has everyVideo() and showSelected(). */
  constructor(list) {
    this.list = list;
    this.videos = new Map();
    this.element = h(".bulk", { hidden: true, role: "group", "aria-label": "Selection" });
  }

  has(id) {
    return this.videos.has(id);
  }

  add(videos) {
    for (const video of videos) this.videos.set(video.video_id, video);
    this.show();
  }

  drop(id) {
    if (this.videos.delete(id)) this.show();
  }

  /** Keeps a selected video up to date. The bar is drawn later, because thousands may change at once. */
  follow({ video_id, video }) {
    if (!video) this.videos.delete(video_id);
    else if (this.has(video_id)) this.videos.set(video_id, video);
  }

  clear() {
    this.videos.clear();
    this.show();
  }

  async selectAll() {
    this.add(await this.list.everyVideo());
  }

  show() {
    const { size } = this.videos;
    const videos = () => [...this.videos.values()];
    this.element.hidden = !size;
    refill(
      this.element,
      h("b", {}, `${size.toLocaleString("en")} selected`),
      button(".plain", { "aria-label": "Select all" }, () => this.selectAll(), "All"),
      button(".plain", {}, () => tag(videos()), icon("tag"), "Tag"),
      videos().some((video) => video.error) &&
        button(".plain", {}, () => retry(videos()), icon("retry"), "Retry"),
      button(".plain", {}, () => remove(videos()), icon("remove"), "Remove"),
      button(".icon", { "aria-label": "Select none" }, () => this.clear(), icon("close")),
    );
    this.list.showSelected();
  }
}
