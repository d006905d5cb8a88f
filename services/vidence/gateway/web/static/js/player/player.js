// The player: a video at its moment, why it matched, and ways to refine the search from it.

import { call } from "../api.js";
import { modal } from "../dialogs.js";
import { fill, h, icon, refill, shortcuts } from "../dom.js";
import { clock, clockTime, facts, span } from "../format.js";
import { collect } from "../moments/collection.js";
import { quotation } from "../moments/evidence.js";
import { attempt, button, chips, failureNotice, folderLine, iconButton, note, timeline } from "../widgets.js";
import { downloadClip } from "./clip.js";
import { Filmstrip } from "./filmstrip.js";
import { feed } from "./source.js";
import { Transcript } from "./transcript.js";

export class Player {
  /** `actions` has mark(hit, seconds), and among results also judge, verdictOn and move. */
  constructor(actions, onClose) {
    this.actions = actions;
    this.filmstrip = new Filmstrip((seconds) => this.seek(seconds));
    this.transcript = new Transcript((seconds) => this.seek(seconds));
    const byArrows = shortcuts({
      ArrowLeft: () => this.filmstrip.step(-1),
      ArrowRight: () => this.filmstrip.step(1),
    });
    this.filmstrip.element.addEventListener("keydown", byArrows);
    this.screen = h(".screen");
    this.track = h(".track");
    this.heading = h("header");
    this.controls = h(".controls");
    this.seen = h("section");
    this.reasons = h(".reasons");
    this.dialog = modal(
      ".player",
      "Player",
      this.heading,
      h(".stage", {}, this.screen, this.track, this.filmstrip.element),
      h("aside", {}, this.controls, this.seen, this.reasons, this.transcript.element),
    );
    const keys = shortcuts({
      y: () => this.judge("like"),
      n: () => this.judge("unlike"),
      m: () => attempt(() => this.mark()),
      d: () => this.download(),
      c: () => attempt(() => this.collect()),
      j: () => attempt(() => this.move(1)),
      k: () => attempt(() => this.move(-1)),
      "[": () => this.filmstrip.step(-1),
      "]": () => this.filmstrip.step(1),
    });
    this.dialog.addEventListener("keydown", keys);
    this.dialog.addEventListener("close", () => (this.loading.abort(), onClose()));
  }

  close() {
    this.dialog.close();
  }

  async show(hit, seconds) {
    const { video, moments } = (this.hit = hit);
    this.openedAt = seconds;
    this.match = this.momentAt(seconds) ?? moments[0];
    this.loading?.abort();
    const { signal } = (this.loading = new AbortController());
    this.video = h("video", {
      controls: true,
      autoplay: true,
      playsInline: true,
      ontimeupdate: () => this.showTime(),
    });
    fill(this.screen, this.video);
    const mark = (moment, rank) => {
      const label = `${hit.steps?.[rank] ?? "Evidence"} at ${clock(moment.start_seconds)}`;
      return h("button", { title: label, "aria-label": label, onclick: () => this.goTo(moment) });
    };
    fill(this.track, timeline(moments, video.duration_seconds, mark), h(".playhead"));
    this.filmstrip.clear();
    attempt(() => this.transcript.show(video, signal).then(() => this.showTime()));
    this.showHeading();
    this.showVerdict();
    this.showReasons();
    this.showTime();
    this.video.focus();
    const retry = () => this.show(hit, seconds);
    // The keys work only while the focus is in the player.
    const failed = (error) => signal.aborted || refill(this.screen, failureNotice(error, retry));
    feed(this.video, video, seconds, signal).catch(failed);
    try {
      const described = await call("GetVideo", { video: video.video_id, with_microshots: true }, signal);
      this.filmstrip.show(video, described, moments);
      this.showTime();
    } catch (error) {
      failed(error);
    }
  }

  get seconds() {
    return Math.min(
      this.video.readyState ? this.video.currentTime : this.openedAt,
      this.hit.video.duration_seconds,
    );
  }

  seek(seconds) {
    this.video.currentTime = seconds;
  }

  momentAt(seconds) {
    return this.hit.moments.find((it) => it.start_seconds - 0.05 <= seconds && seconds <= it.end_seconds);
  }

  goTo(moment) {
    this.match = moment;
    this.seek(moment.start_seconds);
  }

  move(step) {
    return this.actions.move?.(this.hit, step);
  }

  judge(verdict) {
    if (this.hit.moments.length) this.actions.judge?.(this.hit, verdict);
  }

  mark() {
    return this.actions.mark(this.hit, this.seconds);
  }

  download() {
    this.video.pause();
    const { video, moments, steps } = this.hit;
    const match = steps
      ? { start_seconds: moments[0].start_seconds, end_seconds: moments.at(-1).end_seconds }
      : this.match;
    downloadClip(video, match, this.seconds);
  }

  /** The match that is on screen, or else the microshot. */
  collect() {
    const moment = this.momentAt(this.seconds) ?? this.microshot ?? this.match;
    if (moment) collect(this.hit.video, moment);
  }

  /** Takes in what has changed about the video, such as its tags, and plays on. */
  update(video) {
    this.hit = { ...this.hit, video };
    this.showHeading();
    this.showReasons();
  }

  showHeading() {
    const { video } = this.hit;
    const step = (name, label, by) =>
      this.actions.move &&
      button(".icon.repeats", { title: label, "aria-label": label }, () => this.move(by), icon(name));
    refill(
      this.heading,
      h(
        "div",
        {},
        h("h2", { title: video.paths[0] }, video.name),
        h("p.quiet", {}, facts(video)),
        folderLine(video),
      ),
      step("previous", "Previous result (K)", -1),
      step("next", "Next result (J)", 1),
      iconButton("close", "Close (Esc)", () => this.close()),
    );
  }

  showVerdict() {
    const verdict = this.actions.verdictOn?.(this.hit);
    const key = (name) => h("kbd", { "aria-hidden": "true" }, name);
    const judge = (selector, name, label) =>
      button(
        selector,
        { "aria-pressed": verdict === name },
        () => this.judge(name),
        icon(name === "like" ? "yes" : "close"),
        label,
        key(label[0]),
      );
    refill(
      this.controls,
      button(".primary", {}, () => this.mark(), icon("like"), "More like this moment", key("M")),
      this.actions.judge &&
        this.hit.moments.length > 0 &&
        h(".pair", {}, judge(".yes", "like", "Yes"), judge(".no", "unlike", "No")),
      button("", {}, () => this.download(), icon("download"), "Download clip", key("D")),
      button("", {}, () => this.collect(), icon("collect"), "Collect", key("C")),
    );
  }

  showReasons() {
    const { video, moments, steps, concepts = [], pairs = [], copies = [], example } = this.hit;
    const section = (title, words) => words.length > 0 && h("section", {}, h("h3", {}, title), chips(words));
    const together = pairs.map(
      ({ first, second, in_sequence }) => `${first} ${in_sequence ? "then" : "with"} ${second}`,
    );
    const step = (label, place) =>
      h(
        "li",
        {},
        button("", {}, () => this.goTo(moments[place]), h("span", {}, label), span(moments[place])),
      );
    refill(
      this.reasons,
      steps && h("section", {}, h("h3", {}, "Steps"), h("ol.steps", {}, steps.map(step))),
      moments.map(quotation),
      section("Why it matches", [...concepts, ...together]),
      section("Recorded", [this.match && clockTime(video, this.match)].filter(Boolean)),
      section(
        "Copies",
        copies.map((copy) => `${copy.video.name} ${span(copy)}`),
      ),
      section("Closest example", example ? [example] : []),
      section(
        "Tags",
        Object.entries(video.tags).map(([name, value]) => `${name}=${value}`),
      ),
      video.warning && note(video.warning),
    );
  }

  showTime() {
    this.track.style.setProperty("--at", this.seconds / this.hit.video.duration_seconds);
    this.transcript.follow(this.seconds);
    const microshot = this.filmstrip.follow(this.seconds);
    if (microshot !== this.microshot)
      fill(
        this.seen,
        microshot?.concepts.length > 0 && [h("h3", {}, "Seen here"), chips(microshot.concepts)],
      );
    this.microshot = microshot;
  }
}
