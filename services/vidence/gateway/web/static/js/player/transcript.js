// What is said in the video that is playing. A click on a line goes there.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { clock } from "../format.js";

export class Transcript {
  constructor(seek) {
    this.seek = seek;
    this.list = h("ol");
    this.element = h("section.transcript", {}, h("h3", {}, "Transcript"), this.list);
    // One stop for the Tab key, however many lines there are. The arrow keys move among them.
    this.list.addEventListener("keydown", (event) => {
      const side = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
      if (!side) return;
      event.preventDefault();
      event.target.parentElement[side]?.firstChild.focus();
    });
  }

  async show(video, signal) {
    this.lines = [];
    this.current = undefined;
    this.element.hidden = true;
    if (video.tracks.speech?.state !== "STATE_SEARCHABLE") return;
    ({ lines: this.lines } = await call("GetTranscript", { video: video.video_id }, signal));
    const row = ({ start_seconds, text }) =>
      h(
        "li",
        {},
        h(
          "button",
          { tabIndex: -1, onclick: () => this.seek(start_seconds) },
          h("span.quiet", {}, clock(start_seconds)),
          h("bdi", {}, text),
        ),
      );
    fill(this.list, this.lines.map(row));
    this.element.hidden = !this.lines.length;
  }

  follow(seconds) {
    if (!this.lines.length) return;
    const place = this.lines.findLastIndex((line) => line.start_seconds <= seconds + 0.05);
    const current = this.list.children[Math.max(0, place)].firstChild;
    if (current === this.current) return;
    if (this.current) Object.assign(this.current, { ariaCurrent: null, tabIndex: -1 });
    this.current = Object.assign(current, { ariaCurrent: "true", tabIndex: 0 });
    // A reader who is looking through the lines keeps their place.
    if (!this.list.matches(":hover, :focus-within"))
      this.list.scrollTop = current.offsetTop - this.list.clientHeight / 3;
  }
}
