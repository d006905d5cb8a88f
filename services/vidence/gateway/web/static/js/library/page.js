// The library page: the newest videos first, kept up to date as they change.

import { call, session, stream } from "../api.js";
import { fill, h, icon, refill, rememberFocus, shortcuts } from "../dom.js";
import { follow } from "../follow.js";
import { count, length, parseTags } from "../format.js";
import {
  acceptDrops,
  attempt,
  button,
  chooseFiles,
  endless,
  failureNotice,
  heading,
  notice,
  skeletons,
} from "../widgets.js";
import { remove, retry, tag } from "./edits.js";
import { Row } from "./row.js";
import { addDropped, addFiles, uploadsElement } from "./uploads.js";

const PAGE_SIZE = 40;
// While a whole archive is being added, the page stops growing here and offers to start afresh.
const MOST_ARRIVALS = 200;
const TOTALS_MILLISECONDS = 1000;
const TABS = { "": "All", pending: "Indexing", failed: "Failed", missing: "Missing" };
const NONE_IN_STATE = {
  pending: "No video is waiting to be indexed.",
  failed: "No video has failed.",
  missing: "Every file is where it was indexed.",
};

const choose = () => chooseFiles({ multiple: true }, addFiles);

export function show(element, signal) {
  const page = new LibraryPage(element, signal);
  page.load();
  return () => page.load();
}

class LibraryPage {
  constructor(element, signal) {
    this.signal = signal;
    this.summary = h("p.quiet", { role: "status" }, "\u00a0");
    this.tabs = h(".tabs", { role: "group", "aria-label": "Show" });
    this.finder = h("input", {
      type: "search",
      placeholder: "Find by name, or by tag=value",
      "aria-label": "Find by name or tag",
    });
    this.finder.addEventListener("input", () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => signal.aborted || this.narrow({ find: this.finder.value }), 200);
    });
    this.status = h("div", { role: "status" });
    this.overflow = h(
      "p.note",
      { hidden: true },
      "More videos have arrived.",
      button(".plain", {}, () => this.load(), "Show the newest"),
    );
    const toRow = (sibling) => () =>
      document.activeElement.closest(".row")[sibling]?.querySelector("input, button")?.focus();
    const onkeydown = shortcuts({
      ArrowUp: toRow("previousElementSibling"),
      ArrowDown: toRow("nextElementSibling"),
    });
    this.list = h("ul.rows", { "aria-label": "Videos", onkeydown });
    this.foot = h("div");
    this.bulk = h(".bulk", { hidden: true });
    fill(
      element,
      heading(
        "Library",
        { lines: this.summary },
        session.may_write && button(".primary", {}, choose, icon("upload"), "Add videos"),
      ),
      uploadsElement,
      h(".toolbar", {}, this.tabs, this.finder),
      this.bulk, // Tab would never reach it behind a list that grows
      this.status,
      this.overflow,
      this.list,
      this.foot,
      session.may_write && acceptDrops("Drop videos or folders to add them", addDropped, signal),
    ).classList.add("narrow");
    addEventListener("keydown", shortcuts({ "/": () => this.finder.select() }), { signal });
  }

  narrow(values) {
    const fields = new URLSearchParams(
      Object.entries({ ...this.view, ...values }).filter(([, value]) => value),
    );
    history.replaceState(null, "", fields.size ? `?${fields}` : location.pathname);
    this.load();
  }

  async load() {
    const fields = new URLSearchParams(location.search);
    const state = Object.hasOwn(TABS, fields.get("state")) ? fields.get("state") : "";
    const { find } = (this.view = { state, find: fields.get("find") ?? "" });
    if (document.activeElement !== this.finder) this.finder.value = find;
    this.loading?.abort();
    const signal = AbortSignal.any([this.signal, (this.loading = new AbortController()).signal]);
    this.rows = new Map();
    this.arrivals = 0;
    this.overflow.hidden = true;
    fill(this.list, skeletons("li.row", 8));
    fill(this.foot);
    this.showTabs();
    this.showSelection();
    try {
      const filter = {
        tags: find.includes("=") ? parseTags(find) : {},
        state: state ? `STATE_${state.toUpperCase()}` : undefined,
      };
      this.request = {
        filter,
        name_contains: find.includes("=") ? "" : find.trim(),
        newest_first: true,
        page_size: PAGE_SIZE,
      };
      let page = await call("ListVideos", this.request, signal);
      const append = () =>
        this.list.append(
          ...page.videos
            .filter(({ video_id }) => !this.rows.has(video_id))
            .map((video) => this.newRow(video)),
        );
      fill(this.list);
      append();
      const more = async () => {
        page = await call("ListVideos", { ...this.request, page_token: page.next_page_token }, signal);
        append();
        return page.next_page_token;
      };
      this.empty = this.nothingHere();
      this.empty.hidden = this.rows.size > 0;
      fill(this.foot, this.empty, page.next_page_token && endless(more));
      this.followChanges(page.cursor, signal);
      // Counting a large library takes a while, so the list does not wait for it.
      attempt(() => this.showTotals());
    } catch (error) {
      if (signal.aborted) return;
      fill(this.list);
      fill(
        this.foot,
        failureNotice(error, () => this.load()),
      );
    }
  }

  followChanges(cursor, signal) {
    const request = { cursor, with_progress: true };
    const receive = ({ change, progress }) => {
      if (progress) return this.rows.get(progress.video_id)?.progress.setAttribute("value", progress.fraction);
      request.cursor = change.cursor;
      this.apply(change);
    };
    follow("WatchChanges", request, { receive, status: this.status, restart: () => this.load() }, signal);
  }

  newRow(video) {
    const row = new Row(() => this.showSelection()).show(video);
    this.rows.set(video.video_id, row);
    return row.element;
  }

  belongs(video) {
    const { filter, name_contains } = this.request;
    const inState =
      filter.state === "STATE_FAILED" ? video.error : !filter.state || video.state === filter.state;
    const tagged = Object.entries(filter.tags).every(([name, value]) => video.tags[name] === value);
    return inState && tagged && video.name.toLowerCase().includes(name_contains.toLowerCase());
  }

  apply({ kind, video_id, video }) {
    const row = this.rows.get(video_id);
    if (!video || !this.belongs(video)) {
      const restoreFocus = row?.element.contains(document.activeElement) && rememberFocus();
      row?.element.remove();
      if (restoreFocus) restoreFocus();
      this.rows.delete(video_id);
    } else if (row) {
      row.show(video);
    } else if (kind === "CHANGE_KIND_QUEUED" || this.view.state) {
      if (++this.arrivals > MOST_ARRIVALS) this.overflow.hidden = false;
      else this.list.prepend(this.newRow(video));
    }
    this.empty.hidden = this.rows.size > 0;
    if (row?.checkbox.checked) this.showSelection();
    this.counting ??= setTimeout(() => {
      this.counting = null;
      attempt(() => this.showTotals());
    }, TOTALS_MILLISECONDS);
  }

  async showTotals() {
    this.totals = await call("GetStatus", {}, this.signal);
    const { searchable, duration_seconds, microshots } = this.totals;
    const totals = `${count(searchable, "searchable video")} · ${length(duration_seconds)} · ${count(microshots, "microshot")}`;
    this.summary.textContent = Number(searchable) ? totals : "Nothing is searchable yet.";
    this.showTabs();
  }

  showTabs() {
    const tabs = Object.entries(TABS).map(([state, label]) => {
      const number = Number(this.totals?.[state] ?? 0);
      const properties = { "aria-pressed": state === this.view.state, "aria-label": label };
      return button(
        "",
        properties,
        () => this.narrow({ state }),
        label,
        number > 0 && h(`b.${state}`, {}, number.toLocaleString("en")),
      );
    });
    const retryAll = () => stream("RetryVideos", { selection: { filter: { state: "STATE_FAILED" } } });
    const mayRetry = session.may_write && this.view.state === "failed" && Number(this.totals?.failed) > 0;
    refill(this.tabs, tabs, mayRetry && button("", {}, retryAll, icon("retry"), "Retry all"));
  }

  showSelection() {
    const rows = [...this.rows.values()];
    const videos = rows.filter((row) => row.checkbox.checked).map((row) => row.video);
    const checkAll = (checked) => () => {
      for (const row of this.rows.values()) row.checkbox.checked = checked;
      this.showSelection();
    };
    this.bulk.hidden = !videos.length;
    refill(
      this.bulk,
      h("b", {}, `${videos.length} selected`),
      videos.length < rows.length &&
        button(".plain", { "aria-label": "Select all shown" }, checkAll(true), "All"),
      button(".plain", {}, () => tag(videos), icon("tag"), "Tag"),
      videos.some((video) => video.error) &&
        button(".plain", {}, () => retry(videos), icon("retry"), "Retry"),
      button(".plain", {}, () => remove(videos), icon("remove"), "Remove"),
      button(".icon", { "aria-label": "Select none" }, checkAll(false), icon("close")),
    );
  }

  nothingHere() {
    if (this.view.find) return notice("search", "No video matches", "Try a part of its name, or a whole tag.");
    if (this.view.state) return notice("yes", "Nothing here", NONE_IN_STATE[this.view.state]);
    if (!session.may_write) return notice("film", "The library is empty", "This token cannot add videos.");
    const text =
      "Drop videos or folders anywhere on this page. To index a folder where it lies, with no copy, run: vidence index FOLDER";
    return notice("upload", "Add your first videos", text, button("", {}, choose, "Choose files"));
  }
}
