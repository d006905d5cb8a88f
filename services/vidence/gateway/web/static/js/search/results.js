// The grid of results. A video keeps its card from one ranking to the next, and slides to its new place.

import { fill, h, shortcuts } from "../dom.js";
import { skeletons } from "../widgets.js";
import { Card } from "./card.js";

const STILL = matchMedia("(prefers-reduced-motion: reduce)");

export class Results {
  constructor(actions) {
    this.actions = actions;
    this.cards = new Map();
    const columns = () => getComputedStyle(this.element).gridTemplateColumns.split(" ").length;
    const onkeydown = shortcuts({
      ArrowLeft: () => this.focus(this.focusedPlace - 1),
      ArrowRight: () => this.focus(this.focusedPlace + 1),
      ArrowUp: () => this.focus(this.focusedPlace - columns()),
      ArrowDown: () => this.focus(this.focusedPlace + columns()),
    });
    this.element = h("ol.grid", { "aria-label": "Results", onkeydown });
  }

  get hits() {
    return [...this.cards.values()].map((card) => card.hit);
  }

  get focusedPlace() {
    return [...this.element.children].findIndex((card) => card.contains(document.activeElement));
  }

  focus(place, options) {
    this.element.children[place]?.querySelector(".cover")?.focus(options);
  }

  wait() {
    this.element.ariaBusy = "true";
    if (!this.cards.size) fill(this.element, skeletons("li.card", 12));
  }

  replace(hits, query) {
    const earlier = this.cards;
    const boxes = new Map(
      [...earlier.values()].map(({ element }) => [element, element.getBoundingClientRect()]),
    );
    const place = this.focusedPlace;
    this.cards = new Map();
    fill(this.element);
    this.append(hits, query, earlier);
    this.element.ariaBusy = null;
    // The focus keeps its place in the ranking, and so comes to the video that is to be judged next.
    if (place >= 0) this.focus(Math.min(place, this.cards.size - 1), { preventScroll: true });
    for (const [element, from] of STILL.matches ? [] : boxes) {
      const to = element.getBoundingClientRect();
      const translate = [`${from.x - to.x}px ${from.y - to.y}px`, "0 0"];
      if (element.isConnected)
        element.animate({ translate }, { duration: 320, easing: "cubic-bezier(.2, .7, .2, 1)" });
    }
  }

  append(hits, query, earlier = new Map()) {
    for (const hit of hits) {
      const id = hit.video.video_id;
      if (this.cards.has(id) || query.verdictOn(id) === "unlike") continue;
      const card = (earlier.get(id) ?? new Card(this.actions)).show(hit, query.verdictOn(id));
      this.cards.set(id, card);
      this.element.append(card.element);
    }
  }
}
