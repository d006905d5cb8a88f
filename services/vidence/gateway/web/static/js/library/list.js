// The rows of the library, the newest first. The server alone decides which videos belong, so after a change
// the list asks it again.

import { call } from "../api.js";
import { onChange, onProgress } from "../changes.js";
import { fill, h, refill, rememberFocus, shortcuts } from "../dom.js";
import { throttled } from "../timing.js";
import { endless, failureNotice, skeletons } from "../widgets.js";
import { Row } from "./row.js";
import { Selection } from "./selection.js";

const PAGE_SIZE = 40;
const LARGEST_PAGE = 1000;

export class VideoList {
  constructor(signal) {
    Object.assign(this, { pageSignal: signal, rows: new Map(), changed: new Set() });
    this.selection = new Selection(this);
    const toRow = (sibling) => () =>
      document.activeElement.closest(".row")[sibling]?.querySelector("input, button")?.focus();
    const onkeydown = shortcuts({
      ArrowUp: toRow("previousElementSibling"),
      ArrowDown: toRow("nextElementSibling"),
    });
    this.element = h("ul.rows", { "aria-label": "Videos", onkeydown });
    this.foot = h("div");
    const refresh = throttled(() => this.inTurn(() => this.refresh()), signal);
    onChange((change) => (this.apply(change), refresh()), signal);
    onProgress(
      ({ video_id, fraction }) => this.rows.get(video_id)?.progress.setAttribute("value", fraction),
      signal,
    );
  }

  /** Shows the videos that a request of ListVideos selects, or the element `empty` if there are none. */
  async show(request, empty) {
    this.loading?.abort();
    this.loading = new AbortController();
    const signal = AbortSignal.any([this.pageSignal, this.loading.signal]);
    Object.assign(this, { request: { ...request, newest_first: true }, empty, signal, rows: new Map() });
    this.selection.clear();
    fill(this.element, skeletons("li.row", 8));
    fill(this.foot);
    try {
      await this.inTurn(() => this.refresh());
    } catch (error) {
      if (signal.aborted) return;
      fill(this.element);
      fill(
        this.foot,
        failureNotice(error, () => this.show(request, empty)),
      );
    }
  }

  /** A refresh and the loading of the next page each start from the rows that the other left. */
  inTurn(action) {
    const done = (this.turn ?? Promise.resolve()).then(action);
    this.turn = done.catch(() => {});
    return done;
  }

  /** Up to `number` videos from a place in the listing, and the token of the place after them. */
  async fetch(number, page_token = "") {
    const { request, signal } = this;
    const videos = [];
    do {
      const page_size = Math.min(number - videos.length, LARGEST_PAGE);
      const page = await call("ListVideos", { ...request, page_size, page_token }, signal);
      videos.push(...page.videos);
      page_token = page.next_page_token;
    } while (page_token && videos.length < number);
    signal.throwIfAborted();
    return { videos, page_token };
  }

  /** All that the list would hold if it were scrolled to its end. */
  async everyVideo() {
    return (await this.fetch(Infinity)).videos;
  }

  async refresh() {
    const changed = new Set(this.changed);
    const { videos, page_token } = await this.fetch(Math.max(this.rows.size, PAGE_SIZE));
    const wanted = new Set(videos.map((video) => video.video_id));
    // A video that no longer belongs must not stay selected unseen. One that newer ones pushed down does.
    for (const id of changed) if (this.changed.delete(id) && !wanted.has(id)) this.selection.drop(id);
    for (const id of this.rows.keys()) if (!wanted.has(id)) this.removeRow(id);
    if (!this.rows.size) fill(this.element);
    // Rows that stay are never moved, which would take the focus from them.
    let before = null;
    for (const video of videos) {
      const { element } = this.rowOf(video);
      if (!element.isConnected)
        this.element.insertBefore(element, before ? before.nextSibling : this.element.firstChild);
      before = element;
    }
    this.pageToken = page_token;
    this.selection.show();
    const more = () => this.inTurn(() => this.loadMore());
    refill(this.foot, !videos.length && this.empty, page_token && endless(more));
  }

  async loadMore() {
    if (!this.pageToken) return false;
    const { videos, page_token } = await this.fetch(PAGE_SIZE, this.pageToken);
    this.element.append(...videos.map((video) => this.rowOf(video).element));
    this.showSelected();
    return (this.pageToken = page_token);
  }

  rowOf(video) {
    const onSelect = (it, isSelected) =>
      isSelected ? this.selection.add([it]) : this.selection.drop(it.video_id);
    if (!this.rows.has(video.video_id)) this.rows.set(video.video_id, new Row(onSelect));
    return this.rows.get(video.video_id).show(video);
  }

  removeRow(id) {
    const { element } = this.rows.get(id);
    const restoreFocus = element.contains(document.activeElement) && rememberFocus();
    element.remove();
    this.rows.delete(id);
    if (restoreFocus) restoreFocus();
  }

  apply(change) {
    const { video_id, video } = change;
    this.selection.follow(change);
    if (!this.rows.has(video_id)) return;
    this.changed.add(video_id);
    if (video) this.rowOf(video);
    else this.removeRow(video_id);
  }

  showSelected() {
    for (const [id, row] of this.rows) row.checkbox.checked = this.selection.has(id);
  }
}
