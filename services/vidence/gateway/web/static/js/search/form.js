// The search box, its filters, and the examples that the search has gathered.

import { upload } from "../api.js";
import { field } from "../dialogs.js";
import { fill, h, icon, refill } from "../dom.js";
import { clock, percent } from "../format.js";
import { go } from "../router.js";
import { attempt, button, chooseFiles, iconButton, note, thumbnail } from "../widgets.js";
import { MethodChoice } from "./methods.js";
import { CONDITIONS, FILTERS, parseFile, parseMark, Query, stepName } from "./query.js";

const TYPING_MILLISECONDS = 900;

// Pictures of the files that were dropped in this tab, by file id.
const pictures = new Map();

export class SearchForm {
  /** `onAsked` is called when the user has finished with the box, and has sent the search. */
  constructor(onAsked, signal) {
    this.signal = signal;
    this.words = h("textarea", {
      name: "q",
      rows: 1,
      placeholder: "Describe what is seen, said or heard",
      "aria-label": "Describe what is seen, said or heard",
    });
    this.words.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.element.requestSubmit();
    });
    this.methods = new MethodChoice();
    const copies = [h("option", { value: "" }, "Shown once"), h("option", { value: "each" }, "Each shown")];
    this.filters = h(
      ".filters",
      { hidden: true, onchange: ({ target }) => this.filterChanged(target) },
      field("Said", { name: "said", placeholder: "Spoken words" }),
      field("Written", { name: "written", placeholder: "Words on screen" }),
      field("Heard", { name: "heard", placeholder: "A sound" }),
      field("Tags", { name: "tags", placeholder: "trip=Rome, year=2019" }),
      field("Shortest (s)", { name: "min", type: "number", min: 0, step: "any" }),
      field("Longest (s)", { name: "max", type: "number", min: 0, step: "any" }),
      field("Recorded from", { name: "from", type: "date" }),
      field("Recorded until", { name: "to", type: "date" }),
      field("Or after", { name: "after", placeholder: "yesterday 08:00, 7d" }),
      field("Or before", { name: "before", placeholder: "today, 2024-12-31 18:30" }),
      field("Least probability (%)", { name: "least", type: "number", min: 0, max: 100, step: "any" }),
      h("label.field", {}, "Copies", h("select", { name: "copies" }, copies)),
      h("label.field", {}, "Method", this.methods.element),
    );
    this.toggle = iconButton("filter", "Filters", () => this.showFilters(this.filters.hidden), {
      "aria-expanded": false,
    });
    this.examples = h("ul.examples", { "aria-label": "What the search starts from" });
    this.sending = h("ul.examples");
    this.offer = h("div");
    const onsubmit = (event) => {
      event.preventDefault();
      const isFromBox = document.activeElement.closest(".box, .without");
      this.send(this.typed);
      if (isFromBox) onAsked();
    };
    const choose = () => chooseFiles({ multiple: true }, (files) => this.addFiles(files));
    this.element = h(
      "form.search",
      { role: "search", onsubmit },
      h(
        ".box",
        {},
        icon("search"),
        this.words,
        iconButton("image", "Add an image or video", choose),
        this.toggle,
        h("button.primary", {}, "Search"),
      ),
      h(
        "label.without",
        {},
        "Without",
        h("input", { name: "without", autocomplete: "off", placeholder: "Anything that must not be seen" }),
      ),
      this.filters,
      this.examples,
      this.sending,
      this.offer,
    );
  }

  /** The search in the address, with what has been typed since. */
  get typed() {
    return new Query().with(
      Object.fromEntries([...new FormData(this.element)].map(([name, value]) => [name, value.trim()])),
    );
  }

  /** A date changes at each digit that is typed, so it waits until the typing has stopped. */
  filterChanged({ type, value }) {
    clearTimeout(this.typing);
    if (type !== "date") this.element.requestSubmit();
    else if (!value.startsWith("0"))
      this.typing = setTimeout(() => this.signal.aborted || this.send(this.typed), TYPING_MILLISECONDS);
  }

  /** New words start afresh, with an offer to keep what was said of the old ones' results. */
  send(typed) {
    clearTimeout(this.typing);
    const isReworded = typed.get("q") && typed.get("q") !== new Query().get("q").trim();
    const asked = isReworded ? typed.with({ closer: "" }) : typed;
    const sent = isReworded ? asked.unjudged : asked;
    go(sent.url);
    if (sent.url === asked.url) return;
    const [what, keep] = asked.get("event")
      ? [`the event “${asked.get("event")}”`, "Keep the event"]
      : ["your earlier marks", "Keep the marks"];
    fill(this.offer, note(`The new words are searched without ${what}.`, h("a", { href: asked.url }, keep)));
  }

  show(query) {
    if (query.url !== this.shown?.url) fill(this.offer);
    this.methods.offer(query.get("method"), query.get("event"));
    for (const name of ["q", "without", ...CONDITIONS, ...FILTERS]) {
      const [input, value] = [this.element.elements[name], query.get(name)];
      // Setting a value ends the typing in it, and would lose what has been typed but not yet sent.
      if (value !== this.shown?.get(name) && value !== input.value) input.value = value;
    }
    this.shown = query;
    const filtered = [...CONDITIONS, ...FILTERS].some((name) => query.get(name));
    this.toggle.classList.toggle("active", filtered);
    if (filtered) attempt(() => this.showFilters(true));
    const event = query.get("event") && chip("event", query.get("event"), icon("save"), query.get("event"));
    refill(
      this.examples,
      event,
      query.examples.map(([name, value]) => exampleChip(name, value)),
      query.fields.getAll("then").map((step) => chip("then", step, icon("next"), `Then ${stepName(step)}`)),
      query.get("then") &&
        query.get("within") &&
        chip("within", query.get("within"), null, `Within ${query.get("within")} s`),
    );
  }

  async showFilters(shown) {
    this.filters.hidden = !shown;
    this.toggle.ariaExpanded = shown;
    await this.methods.load(this.signal);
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
        this.send(added.reduce((query, value) => query.adding("file", value), this.typed));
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
  const remove = () => go(new Query().dropping((other, its) => other === name && its === value).url);
  return h(
    `li.${name}`,
    {},
    picture,
    h("span.label", {}, label),
    button(".icon", { "aria-label": `Take out ${label}` }, remove, icon("close")),
  );
}
