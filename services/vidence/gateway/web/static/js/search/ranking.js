// The hits of one search, as far as they have been loaded. With nothing to search for, they are the newest videos.

import { call, stream } from "../api.js";
import { clock, count } from "../format.js";

export const PAGE_SIZE = 24;
const CLOSER_SIZE = 30;
const ONLY_GUESSES = "No likely match. These are only the nearest guesses.";

export class Ranking {
  constructor(query, signal) {
    Object.assign(this, { query, signal, listed: [], closer: null });
  }

  /** Loads the search's event, if it has one, and the first `size` hits. */
  async start(size) {
    const name = this.query.get("event");
    this.event = name ? (await call("GetEvent", { name }, this.signal)).event : null;
    this.first = await this.load(size);
  }

  get hasMore() {
    return Boolean(this.pageToken);
  }

  /** Loads the next page, once however many ask for it. */
  more() {
    return (this.loading ??= this.load(PAGE_SIZE).finally(() => (this.loading = null)));
  }

  async load(page_size) {
    const paging = { page_size, page_token: this.pageToken };
    const page = this.query.isEmpty
      ? await this.newest(paging)
      : await call("Search", { ...this.request, ...paging }, this.signal);
    this.listed.push(...page.hits);
    this.pageToken = page.next_page_token;
    return page;
  }

  async newest(paging) {
    const filter = { ...this.query.filter, state: "STATE_SEARCHABLE" };
    const page = await call("ListVideos", { filter, newest_first: true, ...paging }, this.signal);
    const notes = [Number(page.undated) && `Left out for having no date: ${count(page.undated, "video")}.`];
    return { ...page, hits: page.videos.map((video) => ({ video, moments: [] })), notes };
  }

  /** The server lets a mark replace all that an event says of its video, so those are sent along with it. */
  get request() {
    const { request } = this.query;
    for (const verdict of this.event ? ["like", "unlike"] : [])
      request[verdict].unshift(
        ...this.event[verdict].filter(({ video }) => video && this.query.verdictOn(video) === verdict),
      );
    return request;
  }

  /** Calls `onBetter` whenever the hits have changed. The server keeps what it has looked at, for the next time. */
  async lookCloser(budget_seconds, onBetter) {
    const search = { ...this.request, page_size: CLOSER_SIZE };
    const receive = (look) => ((this.closer = look), onBetter());
    await stream("LookCloser", { search, budget_seconds }, { receive, signal: this.signal });
    this.closer.hasEnded = true;
    onBetter();
  }

  /** A video that was looked at closer comes a second time further down, where the grid leaves it out. */
  get hits() {
    const { steps } = this.query;
    const saved = (id) =>
      ["like", "unlike"].find((verdict) => this.event?.[verdict].some(({ video }) => video === id));
    return [...(this.closer?.results.hits ?? []), ...this.listed].map((hit) => ({
      ...hit,
      steps: hit.moments.length === steps?.length ? steps : undefined,
      saved: saved(hit.video.video_id),
    }));
  }

  get notes() {
    const { hits, notes, no_likely_match } = this.closer?.results ?? this.first;
    const { hasEnded, looked_at_seconds } = this.closer ?? {};
    return [
      ...notes,
      this.closer &&
        `${hasEnded ? "Looked closer at" : "Looking closer, so far at"} ${clock(looked_at_seconds)} of footage.`,
      no_likely_match && hits.length > 0 && ONLY_GUESSES,
    ].filter(Boolean);
  }
}
