// The search box, its filters, and the examples that the search has gathered.

import { call, upload } from "../api.js";
import { field } from "../dialogs.js";
import { fill, h, icon, refill } from "../dom.js";
import { clock, percent } from "../format.js";
import { stepLabel } from "../moments/steps.js";
import { go } from "../router.js";
import { attempt, button, chooseFiles, iconButton, thumbnail } from "../widgets.js";
import { FILTERS, parseFile, parseMark, Query } from "./query.js";

// Pictures of the files that were dropped in this tab, by file id.
const pictures = new Map();

export class SearchForm {
  constructor(signal) {
    this.signal = signal;
    this.words = h("textarea", {
      name: "q",
      rows: 1,
      placeholder: "Describe what is seen",
      "aria-label": "Describe what is seen",
    });
    this.words.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.element.requestSubmit();
    });
    this.methods = h("select", { name: "method" }, h("option", { value: "" }, "auto"));
    this.filters = h(
      ".filters",
      // A date changes at each digit of its year, and is whole only at the fourth.
      { hidden: true, onchange: ({ target }) => /^0\d{3}-/.test(target.value) || this.element.requestSubmit() },
      field("Tags", { name: "tags", placeholder: "trip=Rome, year=2019" }),
      field("Shortest (s)", { name: "min", type: "number", min: 0, step: "any" }),
      field("Longest (s)", { name: "max", type: "number", min: 0, step: "any" }),
      field("Recorded from", { name: "from", type: "date" }),
      field("Recorded until", { name: "to", type: "date" }),
      field("Least probability (%)", { name: "least", type: "number", min: 0, max: 100, step: "any" }),
      h("label.field", {}, "Method", this.methods),
    );
    this.toggle = iconButton("filter", "Filters", () => this.showFilters(this.filters.hidden), {
      "aria-expanded": false,
    });
    this.examples = h("ul.examples", { "aria-label": "What the search starts from" });
    this.sending = h("ul.examples");
    const choose = () => chooseFiles({ multiple: true }, (files) => this.addFiles(files));
    this.element = h(
      "form.search",
      { role: "search", onsubmit: (event) => (event.preventDefault(), go(this.typed.url)) },
      h(
        ".box",
        {},
        icon("search"),
        this.words,
        iconButton("image", "Add an image or video", choose),
        this.toggle,
        h("button.primary", {}, "Search"),
      ),
      this.filters,
      this.examples,
      this.sending,
    );
  }

  /** The search in the address, with what has been typed since. */
  get typed() {
    return new Query().with(
      Object.fromEntries([...new FormData(this.element)].map(([name, value]) => [name, value.trim()])),
    );
  }

  show(query) {
    this.offerMethod(query.get("method"));
    for (const name of ["q", ...FILTERS]) this.element.elements[name].value = query.get(name);
    const filtered = FILTERS.some((name) => query.get(name));
    this.toggle.classList.toggle("active", filtered);
    if (filtered) attempt(() => this.showFilters(true));
    const event = query.get("event") && chip("event", query.get("event"), icon("save"), query.get("event"));
    refill(
      this.examples,
      event,
      query.examples.map(([name, value]) => exampleChip(name, value)),
      query.fields.getAll("then").map((step) => chip("then", step, icon("next"), stepLabel(step))),
      query.get("then") &&
        query.get("within") &&
        chip("within", query.get("within"), null, `Within ${query.get("within")} s`),
    );
  }

  async showFilters(shown) {
    this.filters.hidden = !shown;
    this.toggle.ariaExpanded = shown;
    this.knownMethods ??= await call("ListMethods", {}, this.signal);
    for (const { name, description } of this.knownMethods.methods)
      if (name !== "auto") this.offerMethod(name, description);
  }

  offerMethod(name, title) {
    if (![...this.methods.options].some((option) => option.value === name))
      this.methods.append(h("option", { value: name, title }, name));
  }

  async addFiles(files) {
    const added = [];
    try {
      for (const file of files) {
        const onProgress = (share) =>
          fill(this.sending, h("li", {}, h(".spinner"), `${file.name} ${percent(share)}`));
        onProgress(0);
        const { file_id } = await upload("UploadExample", file, { onProgress, signal: this.signal });
        if (/^image\/(jpeg|png|webp|gif|avif)$/.test(file.type))
          pictures.set(file_id, URL.createObjectURL(file));
        added.push(`${file_id}/${file.name}`);
      }
    } finally {
      fill(this.sending);
      if (added.length && !this.signal.aborted)
        go(added.reduce((query, value) => query.adding("file", value), this.typed).url);
    }
  }
}

function exampleChip(name, value) {
  if (name === "file") {
    const file = parseFile(value);
    const src = pictures.get(file.file_id);
    const picture = src ? h("span.frame.loaded", {}, h("img", { src, alt: "" })) : icon("film");
    return chip(name, value, picture, file.name);
  }
  const { video, start_seconds } = parseMark(value);
  const label = `${name === "like" ? "Like" : "Unlike"}${start_seconds === undefined ? "" : ` ${clock(start_seconds)}`}`;
  return chip(name, value, thumbnail({ video_id: video }, start_seconds ?? 0), label);
}

function chip(name, value, picture, label) {
  const remove = () => go(new Query().without((other, its) => other === name && its === value).url);
  return h(
    `li.${name}`,
    {},
    picture,
    h("span.label", {}, label),
    button(".icon", { "aria-label": `Take out ${label}` }, remove, icon("close")),
  );
}
