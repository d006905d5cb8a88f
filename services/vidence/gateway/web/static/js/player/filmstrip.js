// A video's microshots, side by side.

import { fill, h } from "../dom.js";
import { clock, middle } from "../format.js";
import { skeletons, thumbnail } from "../widgets.js";

export class Filmstrip {
  constructor(seek) {
    this.seek = seek;
    this.element = h(".filmstrip", { role: "group", "aria-label": "Microshots" });
    this.clear();
  }

  clear() {
    this.microshots = [];
    this.runs = [];
    this.current = -1;
    fill(this.element, skeletons("span.shot", 5));
  }

  /** `runs` say which microshot each stretch of the video looks like. */
  show(video, { microshots, runs }, evidence) {
    Object.assign(this, { microshots, runs });
    const shots = microshots.map((microshot, place) => {
      const isEvidence = evidence.some(
        (moment) => moment.start_seconds <= middle(microshot) && middle(microshot) <= moment.end_seconds,
      );
      const time = clock(microshot.start_seconds);
      // One stop of the Tab key, however many there are. The arrow keys move within the strip.
      const properties = { tabIndex: -1, "aria-label": `Go to ${time}`, onclick: () => this.goTo(place) };
      return h(
        `button.shot${isEvidence ? ".evidence" : ""}`,
        properties,
        thumbnail(video, middle(microshot)),
        h("span.time", {}, time),
      );
    });
    fill(this.element, shots);
  }

  goTo(place) {
    if (!this.microshots[place]) return;
    this.seek(this.microshots[place].start_seconds);
    this.follow(this.microshots[place].start_seconds);
  }

  step(by) {
    this.goTo(this.current + by);
  }

  /** Marks the microshot that stands for this time, and returns it. */
  follow(seconds) {
    const place = this.runs.findLast((run) => run.start_seconds <= seconds + 0.05)?.microshot;
    if (place !== undefined && place !== this.current) {
      const [before, now] = [this.element.children[this.current], this.element.children[place]];
      if (before) Object.assign(before, { ariaCurrent: null, tabIndex: -1 });
      Object.assign(now, { ariaCurrent: "true", tabIndex: 0 });
      if (this.element.contains(document.activeElement)) now.focus({ preventScroll: true });
      const left = now.offsetLeft - (this.element.clientWidth - now.clientWidth) / 2;
      this.element.scrollTo({ left, behavior: before ? "auto" : "instant" });
      this.current = place;
    }
    return this.microshots[place];
  }
}
