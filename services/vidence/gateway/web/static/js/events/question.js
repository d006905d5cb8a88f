// One video of a round: its hidden microshots along its timeline, and the answer.

import { apiUrl, call } from "../api.js";
import { fill, h, icon, refill, shortcuts } from "../dom.js";
import { clock } from "../format.js";
import { play } from "../player/opening.js";
import { attempt, button, loop, timeline } from "../widgets.js";
import { OUTCOMES } from "./outcomes.js";

export class QuestionRow {
  constructor(round, question, place, onChange) {
    Object.assign(this, { round, onChange, turn: Promise.resolve() });
    this.address = { round_id: round.round_id, question: question.number };
    this.tiles = question.microshots.map((microshot, number) => {
      const time = clock(microshot.start_seconds);
      const properties = { "aria-label": `Reveal the microshot at ${time}` };
      return button(".tile", properties, () => this.reveal(number), icon("eye"), h("span.time", {}, time));
    });
    this.timeline = h("div");
    this.verdict = h(".answer");
    const move = (step) => () => this.tiles[this.tiles.indexOf(document.activeElement) + step]?.focus();
    const toRow = (sibling) => () => this.element[sibling]?.querySelector(".tile").focus();
    const onkeydown = shortcuts({
      y: () => attempt(() => this.answer(true)),
      n: () => attempt(() => this.answer(false)),
      ArrowLeft: move(-1),
      ArrowRight: move(1),
      ArrowUp: toRow("previousElementSibling"),
      ArrowDown: toRow("nextElementSibling"),
    });
    const strip = h("div", {}, h(".tiles", {}, this.tiles), this.timeline);
    this.element = h(
      "li.question.panel",
      { onkeydown, "aria-label": `Video ${place + 1}` },
      h("b", {}, `${place + 1}`),
      strip,
      this.verdict,
    );
    this.show(question);
  }

  /** One call at a time, because a quick player's answer could otherwise overtake the reveal before it. */
  send(method, fields) {
    const sent = this.turn.then(async () => {
      this.show((await call(method, { ...this.address, ...fields })).question);
      this.onChange();
    });
    this.turn = sent.catch(() => {});
    return sent;
  }

  async reveal(microshot) {
    if (this.round.finished) return this.uncover(microshot);
    if (this.question.reveals.includes(microshot)) return;
    await this.send("RevealMicroshot", { microshot });
  }

  async answer(shows) {
    if (this.round.finished) return;
    await this.send("AnswerQuestion", { shows_event: shows });
    const following =
      this.element.nextElementSibling?.querySelector(".tile") ??
      document.querySelector(".scoreboard .primary");
    if (this.element.contains(document.activeElement)) following.focus();
  }

  uncover(microshot, order) {
    const tile = this.tiles[microshot];
    if (tile.querySelector("video")) return;
    const onloadeddata = () => tile.classList.add("loaded");
    const onerror = () => fill(tile, icon("alert")).setAttribute("title", "The video's file cannot be read.");
    fill(
      tile,
      loop(apiUrl("GetRevealed", { ...this.address, microshot }), { onerror, onloadeddata }),
      order && h("b", {}, `${order}`),
      tile.querySelector(".time"),
    );
    tile.ariaLabel = tile.ariaLabel.replace("Reveal the", "Revealed");
  }

  show(question) {
    const { microshots, reveals, duration_seconds } = (this.question = question);
    reveals.forEach((microshot, place) => this.uncover(microshot, place + 1));
    fill(
      this.timeline,
      timeline(microshots, duration_seconds, (_, number) => h(reveals.includes(number) ? "i.seen" : "i")),
    );
    refill(this.verdict, this.round.finished ? this.result() : this.choices());
  }

  get isScored() {
    return this.round.kind === "ROUND_KIND_SCORED";
  }

  choices() {
    const { reveals, shows_event, points } = this.question;
    const choice = (selector, shows, label) =>
      button(
        selector,
        { disabled: !reveals.length, "aria-pressed": shows_event === shows },
        () => this.answer(shows),
        label,
      );
    return [
      this.isScored && h("span.quiet", {}, `${points} points`),
      h(".pair", {}, choice(".yes", true, "Yes"), choice(".no", false, "No")),
      // It keeps its room while it is not needed, so that nothing moves under the pointer.
      button(
        ".plain.take-back",
        { disabled: shows_event === undefined },
        () => this.send("AnswerQuestion", {}),
        "Take back",
      ),
    ];
  }

  result() {
    const { outcome, points, video, reveals, microshots } = this.question;
    const [label, tone] = OUTCOMES[outcome];
    const watch = () => play({ video, moments: reveals.map((number) => microshots[number]).reverse() });
    return [
      h(`b.${tone}`, {}, label, this.isScored && ` · ${points}`),
      button(".plain", { title: `Play ${video.name}` }, watch, video.name),
    ];
  }
}
