// The search page. With nothing to search for, it shows the newest videos.

import { onChange } from "../changes.js";
import { fill, h, refill, shortcuts } from "../dom.js";
import { videosOf } from "../events/edit.js";
import { EventPanel } from "../events/panel.js";
import { clock } from "../format.js";
import { isPlaying, keepingPlayer, play, playAmong } from "../player/opening.js";
import { amend, go } from "../router.js";
import { throttled } from "../timing.js";
import { acceptDrops, attempt, endless, failureNotice, note, showFailure, toast } from "../widgets.js";
import { barOf } from "./bar.js";
import { bestSeconds } from "./card.js";
import { SearchForm } from "./form.js";
import { despiteLosses } from "./losses.js";
import { nothingFound } from "./nothing.js";
import { Query } from "./query.js";
import { PAGE_SIZE, Ranking } from "./ranking.js";
import { Results } from "./results.js";

// A refined search keeps this many of the results on screen, so that the page does not jump.
const MOST_KEPT = 240;
const LOOK_SECONDS = 20;
// The server starts from all that earlier looks have kept, and with this budget adds nothing to it.
const RECALL_SECONDS = 1e-6;

export function show(element, signal) {
  const page = new SearchPage(element, signal);
  page.update();
  return () => page.update();
}

class SearchPage {
  constructor(element, signal) {
    Object.assign(this, { element, signal });
    const actions = {
      play,
      mark: (hit, seconds) => this.mark(hit, seconds),
      judge: (hit, verdict) => this.judge(hit, verdict),
      verdictOn: (hit) => new Query().verdictOn(hit.video.video_id),
      move: (hit, step) => this.move(hit, step),
      find: (id) => this.searching.then(() => this.results.cards.get(id)?.hit),
      closed: (hit) => this.results.cards.get(hit.video.video_id)?.cover.focus(),
    };
    playAmong(actions, signal);
    this.results = new Results(actions, signal);
    // The focus leaves the box, or Y over a card would be typed into it.
    this.form = new SearchForm(() => this.results.element.focus({ preventScroll: true }), signal);
    this.event = new EventPanel((name) => this.searchWith({ event: name }));
    this.bar = h(".bar");
    this.message = h("div");
    this.foot = h("div");
    fill(
      element,
      h(
        ".welcome",
        {},
        h("h1", {}, "Find the moment."),
        h("p", {}, "Search your videos by what is seen in them: in words, with a picture or clip, or both."),
      ),
      this.form.element,
      this.event.element,
      this.bar,
      this.message,
      this.results.element,
      this.foot,
      acceptDrops(
        "Drop an image or video to find more like it",
        ({ files }) => this.form.addFiles([...files]),
        signal,
      ),
    );
    this.listen(signal);
    if (new Query().isEmpty) this.form.words.focus();
  }

  listen(signal) {
    this.form.words.addEventListener("keydown", (event) => {
      const { selectionStart, value } = event.target;
      if (event.key !== "ArrowDown" || event.isComposing || selectionStart < value.length) return;
      event.preventDefault();
      this.results.focus(0);
    });
    addEventListener("keydown", shortcuts({ "/": () => this.form.words.select() }), { signal });
    addEventListener(
      "paste",
      ({ clipboardData: { files, types } }) =>
        types.includes("text/plain") || attempt(() => this.form.addFiles([...files])),
      { signal },
    );
    const refresh = throttled(async () => {
      await this.searching;
      if (!signal.aborted) await this.search({ quietly: true });
    }, signal);
    onChange(async (change) => {
      await this.searching;
      if (this.isAffectedBy(change)) refresh();
    }, signal);
  }

  /** Results stay still while an archive is being indexed. Only the list of the newest takes in new videos. */
  isAffectedBy({ kind, video_id }) {
    const { query, event } = this.ranking;
    if (this.results.cards.has(video_id) || query.verdictOn(video_id)) return true;
    if (event && videosOf(event).includes(video_id)) return true;
    return (
      kind === "CHANGE_KIND_UPDATED" ||
      (kind === "CHANGE_KIND_SEARCHABLE" && (query.isEmpty || !this.results.cards.size))
    );
  }

  update() {
    if (new Query().url !== this.ranking?.query.url || this.failure) this.search();
  }

  /** Runs the search in the address. It resolves once the results or the failure are shown. */
  search(options = {}) {
    this.loading?.abort();
    this.loading = new AbortController();
    const signal = AbortSignal.any([this.signal, this.loading.signal]);
    this.searching = this.run(new Query(), signal, options);
    return this.searching;
  }

  /** Corrects the address, with no step in the history, and searches again. */
  searchWith(values, options) {
    amend(values);
    return this.search(options);
  }

  async run(asked, signal, { quietly = false, lookSeconds = RECALL_SECONDS }) {
    const before = this.ranking?.query;
    const refining = quietly || (asked.get("q") === before?.get("q") && !before.isEmpty);
    const size = refining ? Math.min(Math.max(this.results.cards.size, PAGE_SIZE), MOST_KEPT) : PAGE_SIZE;
    this.failure = null;
    fill(this.foot);
    if (!quietly) {
      this.results.wait();
      this.losses = [];
      fill(this.message);
    }
    if (!refining) scrollTo(0, 0);
    try {
      const start = (query) => {
        this.showQuery(query);
        this.ranking = new Ranking(query, signal);
        return this.ranking.start(size);
      };
      this.losses.push(...(await despiteLosses(asked, start, signal)));
      const { ranking } = this;
      this.event.show(ranking.event);
      if (ranking.query.get("closer") && !ranking.query.isEmpty) await this.lookCloser(ranking, lookSeconds);
      signal.throwIfAborted();
      this.showResults(ranking);
      fill(this.foot, ranking.hasMore && endless(() => this.loadMore(ranking)));
    } catch (error) {
      if (!signal.aborted) this.fail(error);
    }
  }

  /** Resolves at the first results, which go on improving. If the look fails, the search's own are shown. */
  lookCloser(ranking, seconds) {
    return new Promise((resolve) => {
      const show = () => (this.showResults(ranking), resolve());
      ranking.lookCloser(seconds, show).catch(showFailure).finally(resolve);
    });
  }

  showQuery(query) {
    document.title = `${query.text.slice(0, 60) || query.get("event") || "Search"} · Vidence`;
    this.element.classList.toggle("at-home", query.isEmpty);
    this.form.show(query);
    const lookCloser = () => this.searchWith({ closer: "1" }, { lookSeconds: LOOK_SECONDS });
    if (query.url !== this.ranking?.query.url) refill(this.bar, barOf(query, lookCloser));
  }

  showResults({ hits, notes, query }) {
    this.results.replace(hits, query);
    const isEmpty = !this.results.cards.size;
    this.bar.hidden = query.isEmpty && isEmpty;
    fill(
      this.message,
      [...this.losses, ...notes].map((text) => note(text)),
      isEmpty && nothingFound(query),
    );
  }

  fail(error) {
    this.failure = error;
    this.results.replace([], this.ranking.query);
    // An event that cannot run is shown all the same, so that it can be put right.
    this.event.show(this.ranking.event);
    fill(
      this.message,
      failureNotice(error, () => this.search()),
    );
    if (isPlaying()) showFailure(error);
  }

  async loadMore(ranking) {
    if (ranking.hasMore) await ranking.more();
    this.results.append(ranking.hits, ranking.query);
    return ranking.hasMore;
  }

  async mark({ video }, seconds) {
    const marked = new Query().marking("like", video.video_id, seconds);
    go(keepingPlayer(marked));
    await this.searching;
    if (!this.failure && this.ranking.query.url === marked.url && !this.signal.aborted)
      toast(`The results now favour moments like ${clock(seconds)}.`);
  }

  judge(hit, verdict) {
    if (!hit.moments.length) return;
    const id = hit.video.video_id;
    const undoing = new Query().verdictOn(id) === verdict;
    const next = verdict === "unlike" && !undoing && isPlaying() && this.neighbour(hit, 1);
    if (next) play(next);
    go(
      keepingPlayer(
        undoing ? new Query().forgetting(id) : new Query().marking(verdict, id, bestSeconds(hit)),
      ),
    );
  }

  /** A video that is not among the results lies before the first. */
  neighbour(hit, step) {
    const hits = this.results.hits;
    return hits[hits.findIndex((other) => other.video.video_id === hit.video.video_id) + step];
  }

  async move(hit, step) {
    if (step > 0 && !this.neighbour(hit, step)) {
      await this.searching;
      await this.loadMore(this.ranking);
    }
    const next = this.neighbour(hit, step);
    if (next && isPlaying()) play(next);
    // The next page is there before it is needed, also for N, which moves on at once.
    if (next && !this.neighbour(next, 1)) await this.searching.then(() => this.loadMore(this.ranking));
  }
}
