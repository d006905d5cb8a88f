// The grid of results. A video keeps its card from one ranking to the next, and slides to its new place.

import { fill, h, shortcuts } from "../dom.js";
import { attempt, skeletons } from "../widgets.js";
import { bestSeconds, Card, collectHit } from "./card.js";

const STILL = matchMedia("(prefers-reduced-motion: reduce)");

export class Results {
  /** `actions` has play(hit), judge(hit, verdict) and mark(hit, seconds). */
  constructor(actions, signal) {
    this.actions = actions;
    this.cards = new Map();
    const columns = () => getComputedStyle(this.element).gridTemplateColumns.split(" ").length;
    const move = (places) => this.focus(this.focusedPlace < 0 ? 0 : this.focusedPlace + places);
    const onkeydown = shortcuts({
      ArrowLeft: () => move(-1),
      ArrowRight: () => move(1),
      ArrowUp: () => move(-columns()),
      ArrowDown: () => move(columns()),
    });
    this.element = h("ol.grid", { "aria-label": "Results", tabIndex: -1, onkeydown });
    this.element.addEventListener("pointermove", () => (this.isPointing = true));
    this.element.addEventListener(
      "keydown",
      ({ key }) => /^(Arrow|Tab)/.test(key) && (this.isPointing = false),
    );
    const onCard = (action) => () => {
      const hit = this.current?.hit;
      if (hit && !document.querySelector("dialog[open]")) attempt(() => action(hit));
    };
    const keys = shortcuts({
      y: onCard((hit) => actions.judge(hit, "like")),
      n: onCard((hit) => actions.judge(hit, "unlike")),
      c: onCard(collectHit),
      m: onCard((hit) => actions.mark(hit, bestSeconds(hit))),
    });
    addEventListener("keydown", keys, { signal });
  }

  /** The card that a key means: the one under the pointer, or the focused one if the keys chose that last. */
  get current() {
    const cards = [...this.cards.values()];
    const [pointed, focused] = [cards.find((it) => it.element.matches(":hover")), cards[this.focusedPlace]];
    return this.isPointing ? (pointed ?? focused) : (focused ?? pointed);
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
    const names = Map.groupBy(this.cards.values(), (card) => card.hit.video.name);
    for (const cards of names.values()) for (const card of cards) card.showFolder(cards.length > 1);
  }
}
