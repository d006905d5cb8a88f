// The search page. With nothing to search for, it shows the newest videos.

import { call, session, stream } from "../api.js";
import { fill, h, icon, refill, shortcuts } from "../dom.js";
import { clock } from "../format.js";
import { addStep } from "../moments/steps.js";
import { Player } from "../player/player.js";
import { go, link } from "../router.js";
import { acceptDrops, attempt, button, endless, failureNotice, note, notice, toast } from "../widgets.js";
import { bestSeconds } from "./card.js";
import { SearchForm } from "./form.js";
import { FILTERS, markAt, parseMark, Query } from "./query.js";
import { Results } from "./results.js";
import { saveAsEvent, updateEvent } from "./saving.js";

const PAGE_SIZE = 24;
// A refined search keeps this many of the results on screen, so that the page does not jump.
const MOST_KEPT = 240;
const OPENED_PLAYER = "opened the player";
const ONLY_GUESSES = "No likely match. These are only the nearest guesses.";

export function show(element, signal) {
  const page = new SearchPage(element, signal);
  page.update();
  return () => page.update();
}

async function fetchPage(query, page_size, page_token, signal) {
  if (!query.isEmpty) return call("Search", { ...query.request, page_size, page_token }, signal);
  const filter = { ...query.filter, state: "STATE_SEARCHABLE" };
  const { videos, next_page_token } = await call(
    "ListVideos",
    { filter, newest_first: true, page_size, page_token },
    signal,
  );
  return { hits: videos.map((video) => ({ video, moments: [] })), next_page_token, notes: [] };
}

class SearchPage {
  constructor(element, signal) {
    this.element = element;
    this.signal = signal;
    this.actions = {
      play: (hit, seconds) => this.play(hit, seconds),
      mark: (hit, seconds) => go(this.withPlayer(new Query().marking("like", hit.video.video_id, seconds))),
      judge: (hit, verdict) => this.judge(hit, verdict),
      verdictOn: (hit) => new Query().verdictOn(hit.video.video_id),
      neighbour: (hit, step) => this.neighbour(hit, step),
    };
    this.form = new SearchForm(signal);
    this.results = new Results(this.actions);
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
    signal.addEventListener("abort", () => this.loading?.abort());
    if (new Query().isEmpty) this.form.words.focus();
  }

  async update() {
    const query = new Query();
    const play = new URLSearchParams(location.search).get("play");
    if (!play) this.player?.close();
    this.player?.showVerdict();
    if (query.url !== this.query?.url || this.failed) await this.search(query);
    if (play && !this.player && location.search.includes("play=") && !this.signal.aborted) {
      await attempt(() => this.playShared(parseMark(play)));
    }
  }

  async search(query) {
    const refining = query.get("q") === this.query?.get("q") && !this.query.isEmpty;
    this.query = query;
    this.failed = false;
    this.loading?.abort();
    const { signal } = (this.loading = new AbortController());
    document.title = `${query.get("q").slice(0, 60) || query.get("event") || "Search"} · Vidence`;
    this.element.classList.toggle("at-home", query.isEmpty);
    this.form.show(query);
    this.showBar(query);
    this.results.wait();
    fill(this.message);
    fill(this.foot);
    if (!refining) scrollTo(0, 0);
    try {
      const size = refining ? Math.min(Math.max(this.results.cards.size, PAGE_SIZE), MOST_KEPT) : PAGE_SIZE;
      let page = await fetchPage(query, size, "", signal);
      this.showResults(page, query);
      const more = async () => {
        page = await fetchPage(query, PAGE_SIZE, page.next_page_token, signal);
        this.results.append(page.hits, query);
        return page.next_page_token;
      };
      fill(this.foot, page.next_page_token && endless(more));
    } catch (error) {
      if (signal.aborted) return;
      this.failed = true;
      this.results.replace([], query);
      fill(
        this.message,
        failureNotice(error, () => this.update()),
      );
    }
    if (query.isEmpty && !this.results.cards.size) fill(this.bar);
  }

  showResults(page, query, ...notes) {
    this.results.replace(page.hits, query);
    if (page.no_likely_match && this.results.cards.size) notes.push(ONLY_GUESSES);
    fill(
      this.message,
      [...page.notes, ...notes].map(note),
      !this.results.cards.size && nothingFound(query),
    );
  }

  async lookCloser(query) {
    fill(this.foot);
    const search = { ...query.request, page_size: PAGE_SIZE };
    let last;
    const show = (state) =>
      this.showResults(last.results, query, `${state} ${clock(last.looked_at_seconds)} of footage.`);
    const receive = (look) => ((last = look), show("Looking closer, so far at"));
    await stream("LookCloser", { search }, receive, this.loading.signal);
    show("Looked closer at");
  }

  showBar(query) {
    if (query.isEmpty) return fill(this.bar, h("h2", {}, "Newest in the library"));
    const event = query.get("event");
    const inOrder = query.get("then");
    const changed = query.examples.length > 0 || query.get("q") || query.get("method");
    const copy = () =>
      navigator.clipboard.writeText(location.href).then(() => toast("The link to this search is copied."));
    const keys = h(
      "p.keys",
      {},
      h("kbd", {}, "Y"),
      " or ",
      h("kbd", {}, "N"),
      " on a result refines the search",
    );
    refill(
      this.bar,
      h("h2", {}, "Best matches"),
      keys,
      button(".plain", {}, () => addStep(query), icon("next"), "Then…"),
      button(".plain", {}, () => this.lookCloser(query), icon("search"), "Look closer"),
      !inOrder && h("a.button.plain", { href: `/moments?${query.fields}` }, icon("film"), "All moments"),
      navigator.clipboard && button(".plain", {}, copy, icon("link"), "Copy link"),
      event && h("a.button.plain", { href: link("/report", { event }) }, icon("chart"), "Evidence"),
      event &&
        session.may_write &&
        h("a.button.plain", { href: link("/quiz", { event }) }, icon("eye"), "Quiz"),
      session.may_write && !event && !inOrder && button("", {}, saveAsEvent, icon("save"), "Save as event"),
      session.may_write && event && changed && button("", {}, updateEvent, icon("save"), "Update event"),
    );
  }

  judge(hit, verdict) {
    const query = new Query();
    const id = hit.video.video_id;
    const undoing = query.verdictOn(id) === verdict;
    const next = verdict === "unlike" && !undoing && this.player && this.neighbour(hit, 1);
    if (next) this.play(next);
    go(this.withPlayer(undoing ? query.forgetting(id) : query.marking(verdict, id, bestSeconds(hit))));
  }

  neighbour(hit, step) {
    const hits = this.results.hits;
    return hits[hits.findIndex((other) => other.video.video_id === hit.video.video_id) + step];
  }

  withPlayer(query) {
    return this.player ? query.with({ play: this.playing }).url : query.url;
  }

  play(hit, seconds = hit.moments[0]?.start_seconds ?? 0) {
    this.playing = markAt(hit.video.video_id, seconds);
    const opening = !this.player && !location.search.includes("play=");
    this.player ??= new Player(this.actions, () => this.playerClosed());
    this.player.show(hit, seconds);
    // Opening is a step in the history, so that a phone's back button closes the player.
    if (opening) history.pushState(OPENED_PLAYER, "", this.withPlayer(new Query()));
    else history.replaceState(history.state, "", this.withPlayer(new Query()));
  }

  async playShared({ video, start_seconds }) {
    const hit = this.results.cards.get(video)?.hit ?? {
      ...(await call("GetVideo", { video }, this.signal)),
      moments: [],
    };
    this.play(hit, start_seconds || 0);
  }

  playerClosed() {
    const card = this.results.cards.get(parseMark(this.playing).video);
    this.player = null;
    if (this.signal.aborted) return;
    if (history.state === OPENED_PLAYER) history.back();
    else history.replaceState(null, "", new Query().url);
    card?.cover.focus();
  }
}

function nothingFound(query) {
  if (FILTERS.some((name) => query.get(name))) {
    const unfiltered = query.without((name) => FILTERS.includes(name));
    return notice(
      "filter",
      "No video passes these filters",
      "Widen them, or take them away.",
      h("a.button", { href: unfiltered.url }, "Clear the filters"),
    );
  }
  if (!query.isEmpty)
    return notice("search", "Nothing is left to show", "Take out an example, or add videos to the library.");
  const add = session.may_write && h("a.button.primary", { href: "/library" }, icon("upload"), "Add videos");
  return notice(
    "film",
    "There is nothing to search yet",
    "Videos appear here as soon as they are indexed.",
    add,
  );
}
