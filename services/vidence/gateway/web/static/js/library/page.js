// The library page: its totals, its tabs and box, and the ways to add videos.

import { call, session } from "../api.js";
import { onChange } from "../changes.js";
import { fill, h, icon, refill, shortcuts } from "../dom.js";
import { count, length } from "../format.js";
import { amend } from "../router.js";
import { throttled } from "../timing.js";
import { acceptDrops, button, chooseFiles, heading, notice } from "../widgets.js";
import { addDropped } from "./dropped.js";
import { retry } from "./edits.js";
import { showCopies } from "./copies.js";
import { addFolder } from "./folders.js";
import { VideoList } from "./list.js";
import { addFiles, uploadsElement } from "./uploads.js";

const TYPING_MILLISECONDS = 200;
const TABS = { "": "All", pending: "Indexing", failed: "Failed", missing: "Missing" };
const NONE_IN_STATE = {
  pending: "No video is waiting to be indexed.",
  failed: "No video has failed.",
  missing: "Every file is where it was indexed.",
};

const choose = () => chooseFiles({ multiple: true }, addFiles);

export function show(element, signal) {
  const page = new LibraryPage(element, signal);
  page.update();
  return () => page.update();
}

class LibraryPage {
  constructor(element, signal) {
    this.signal = signal;
    this.summary = h("p.quiet", { role: "status" }, "\u00a0");
    this.tabs = h(".tabs", { role: "group", "aria-label": "Show" });
    this.finder = h("input", {
      type: "search",
      placeholder: "Find by name or tag",
      "aria-label": "Find by name or tag",
    });
    this.finder.addEventListener("input", () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(
        () => signal.aborted || this.narrow({ find: this.finder.value }),
        TYPING_MILLISECONDS,
      );
    });
    this.list = new VideoList(signal);
    const ways = [
      session.may_add_folders && button("", {}, addFolder, icon("folder"), "Add a folder"),
      button(".primary", {}, choose, icon("upload"), "Add videos"),
    ];
    const copies = button(".plain", {}, showCopies, icon("copies"), "Find copies");
    fill(
      element,
      heading("Library", { lines: this.summary }, h(".actions", {}, copies, session.may_write && ways)),
      uploadsElement,
      h(".toolbar", {}, this.tabs, this.finder),
      this.list.selection.element, // Tab would never reach it behind a list that grows
      this.list.element,
      this.list.foot,
      session.may_write && acceptDrops("Drop videos or folders to add them", addDropped, signal),
    ).classList.add("narrow");
    addEventListener("keydown", shortcuts({ "/": () => this.finder.select() }), { signal });
    // Counting a large library takes a while, so the list does not wait for it.
    const recount = throttled(() => this.showTotals(), signal);
    onChange(recount, signal);
    recount();
  }

  narrow(values) {
    amend(values);
    this.update();
  }

  update() {
    const fields = new URLSearchParams(location.search);
    const state = Object.hasOwn(TABS, fields.get("state")) ? fields.get("state") : "";
    const find = fields.get("find") ?? "";
    if (state === this.state && find === this.find) return;
    Object.assign(this, { state, find });
    if (document.activeElement !== this.finder) this.finder.value = find;
    this.showTabs();
    const filter = state ? { state: `STATE_${state.toUpperCase()}` } : {};
    this.list.show({ filter, matching: find.trim() }, this.nothingHere());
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
      const properties = { "aria-pressed": state === this.state, "aria-label": label };
      return button(
        "",
        properties,
        () => this.narrow({ state }),
        label,
        number > 0 && h(`b.${state}`, {}, number.toLocaleString("en")),
      );
    });
    const retryAll = async () => retry(await this.list.everyVideo());
    const mayRetry = session.may_write && this.state === "failed" && Number(this.totals?.failed) > 0;
    refill(this.tabs, tabs, mayRetry && button("", {}, retryAll, icon("retry"), "Retry all"));
  }

  nothingHere() {
    if (this.find) return notice("search", "No video matches", "Try a part of its name or of a tag's value.");
    if (this.state) return notice("yes", "Nothing here", NONE_IN_STATE[this.state]);
    if (!session.may_write) return notice("film", "The library is empty", "This token cannot add videos.");
    return notice(
      "upload",
      "Add your first videos",
      session.may_add_folders
        ? "Choose a folder to index it where it lies, with no copy. Or drop videos on this page to upload them."
        : "Drop videos or folders anywhere on this page.",
      session.may_add_folders && button("", {}, addFolder, "Choose a folder"),
      button("", {}, choose, "Choose files"),
    );
  }
}
