// One camera's day: what was recorded, what is missing, and the alerts.

import { call, session } from "../api.js";
import { field } from "../dialogs.js";
import { fill, h, icon, refill } from "../dom.js";
import { count, length } from "../format.js";
import { matchRow } from "../moments/matches.js";
import { play } from "../player/opening.js";
import { go, link } from "../router.js";
import { button, heading, toast } from "../widgets.js";
import { CameraState, keepFresh } from "./state.js";

const at = (timestamp) => new Date(timestamp).getTime();
const time = (when) => new Date(when).toLocaleTimeString();
const endOf = (video) => at(video.recorded_at) + 1000 * video.duration_seconds;

/** As a date field has it. Swedish dates are ISO's. */
const typed = (date) => date.toLocaleDateString("sv");

export async function showDay(element, name, signal) {
  const asked = new Date(`${new URLSearchParams(location.search).get("day")}T00:00`);
  const start = Number.isNaN(asked.getTime()) ? new Date(`${typed(new Date())}T00:00`) : asked;
  const daysLater = (days) => new Date(start.getFullYear(), start.getMonth(), start.getDate() + days);
  const [state, day] = [new CameraState(), new Day(start, daysLater(1))];
  const reload = async () => {
    const [{ cameras }, timeline] = await Promise.all([
      call("ListCameras", {}, signal),
      call("GetCameraTimeline", { name, start_time: start, end_time: daysLater(1) }, signal),
    ]);
    state.update(cameras.find((camera) => camera.name === name));
    day.update(timeline);
  };
  await reload();
  const addressOf = (date) => link("/cameras", { name, day: date });
  const step = (days, label, picture) =>
    h("a.button.icon", { href: addressOf(typed(daysLater(days))), "aria-label": label }, icon(picture));
  const onchange = ({ target }) => target.value && go(addressOf(target.value));
  fill(
    element,
    heading(name, { eyebrow: h("a", { href: "/cameras" }, "Cameras") }),
    h(".panel.camera-now", {}, state.picture, state.lines),
    h(
      ".actions.camera-days",
      {},
      step(-1, "The day before", "previous"),
      h("input", { type: "date", value: typed(start), "aria-label": "Day", onchange }),
      step(1, "The day after", "next"),
    ),
    day.element,
  ).classList.add("narrow");
  keepFresh(reload, signal);
}

class Day {
  bar = h(".day-bar", { onclick: (event) => this.playAtPointer(event) });
  summary = h("p.quiet");
  gaps = h("ul.quiet", { "aria-label": "Gaps" });
  alerts = h("ol.moment-list", { "aria-label": "Alerts" });
  rows = new Map();

  constructor(start, end) {
    Object.assign(this, { start: start.getTime(), end: end.getTime() });
    const hours = [0, 6, 12, 18, 24].map((hour) => h("span", {}, `${hour}:00`));
    const input = field("Time", { type: "time", step: 1, value: "12:00:00" });
    const chosen = () => at(`${typed(start)}T${input.firstElementChild.value}`);
    const actions = h(
      ".actions.camera-time",
      {},
      input,
      button("", {}, () => this.playAt(chosen()), "Play"),
      session.may_write && button("", {}, () => this.pinAt(chosen()), icon("save"), "Pin or unpin"),
    );
    const scale = h(".day-hours.quiet", { "aria-hidden": "true" }, hours);
    this.element = h(".camera-day", {}, this.bar, scale, this.summary, this.gaps, actions, this.alerts);
  }

  update({ recordings, gaps, matches }) {
    this.recordings = recordings;
    const share = (when) => Math.min(1, Math.max(0, (when - this.start) / (this.end - this.start)));
    const mark = (selector, from, to, properties) =>
      h(selector, { "--from": share(from), "--to": share(to), ...properties });
    const matchMark = ({ video, moment, event }) => {
      const [from, seconds] = [at(moment.clock_time), moment.end_seconds - moment.start_seconds];
      const onclick = (click) => (click.stopPropagation(), play({ video, moments: [moment] }));
      return mark("i.match", from, from + 1000 * seconds, { title: `${event} at ${time(from)}`, onclick });
    };
    fill(
      this.bar,
      recordings.map((it) => mark("pinned" in it.tags ? "i.pinned" : "i.recorded", at(it.recorded_at), endOf(it))),
      gaps.map((it) => mark("i.gap", at(it.start_time), at(it.end_time))),
      matches.map(matchMark),
    );
    const seconds = recordings.reduce((sum, it) => sum + it.duration_seconds, 0);
    fill(this.summary, `${length(seconds)} recorded, with ${count(matches.length, "alert")}.`);
    fill(
      this.gaps,
      gaps.map((it) => h("li", {}, `No footage from ${time(it.start_time)} to ${time(it.end_time)}.`)),
    );
    this.showAlerts(matches.toReversed());
  }

  /** A row is made again only if its moment has grown. */
  showAlerts(matches) {
    const keyOf = (match) => `${match.match_id} ${match.moment.end_seconds}`;
    this.rows = new Map(matches.map((it) => [keyOf(it), this.rows.get(keyOf(it)) ?? matchRow(it)]));
    const rows = [...this.rows.values()];
    if (rows.length !== this.alerts.children.length || rows.some((row) => !this.alerts.contains(row)))
      refill(this.alerts, rows);
  }

  recordingAt(when) {
    const video = this.recordings.find((it) => at(it.recorded_at) <= when && when < endOf(it));
    if (!video) toast("Nothing was recorded at that time.");
    return video;
  }

  playAt(when) {
    const video = this.recordingAt(when);
    if (video) play({ video, moments: [] }, (when - at(video.recorded_at)) / 1000);
  }

  playAtPointer({ clientX }) {
    const { left, width } = this.bar.getBoundingClientRect();
    this.playAt(this.start + ((this.end - this.start) * (clientX - left)) / width);
  }

  async pinAt(when) {
    const video = this.recordingAt(when);
    if (!video) return;
    const wasPinned = "pinned" in video.tags;
    const change = wasPinned ? { remove_tags: ["pinned"] } : { set_tags: { pinned: "yes" } };
    await call("TagVideos", { selection: { videos: [video.video_id] }, ...change });
    if (wasPinned) delete video.tags.pinned;
    else video.tags.pinned = "yes";
    const span = `${time(video.recorded_at)} to ${time(endOf(video))}`;
    toast(`The footage from ${span} ${wasPinned ? "will expire again" : "is pinned"}.`);
  }
}
