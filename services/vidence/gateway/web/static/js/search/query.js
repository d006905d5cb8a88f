// A search as it stands in the address:
//   ?q=words&like=VIDEO@12.5&unlike=VIDEO@3&file=FILE_ID/name&event=&method=&tags=&min=&max=&from=&to=
//   &after=yesterday&before=7d&copies=each
//   &said=&written=&heard=&without=WORDS,WORDS&closer=1&least=PERCENT&then=STEP&within=SECONDS
// A step is words:TEXT, event:NAME or file:FILE_ID/name.

import { parsePhrases, parseTags } from "../format.js";
import { link } from "../router.js";

export const FILTERS = ["tags", "min", "max", "from", "to", "after", "before", "least", "copies", "method"];
export const CONDITIONS = ["said", "written", "heard"];
const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const EXAMPLES = ["like", "unlike", "file"];

export function markAt(videoId, seconds) {
  return `${videoId}@${Math.floor(seconds * 100) / 100}`;
}

export function parseMark(text) {
  const [video, seconds] = text.split("@");
  return { video, start_seconds: seconds ? Number(seconds) : undefined };
}

export function parseFile(text) {
  const [file_id, ...name] = text.split("/");
  return { file_id, name: name.join("/") };
}

export function parseStep(text) {
  const [, kind, rest] = text.match(/^(?:(words|event|file):)?(.*)$/s);
  if (kind === "event") return { event: rest };
  return kind === "file" ? { like: [parseFile(rest)] } : { text: rest };
}

export function stepName(text) {
  const step = parseStep(text);
  return step.text ?? step.event ?? step.like[0].name;
}

function startOfDay(date, daysLater = 0) {
  const start = new Date(`${date}T00:00`);
  if (Number.isNaN(start.getTime())) throw new Error(`“${date}” is not a date.`);
  start.setDate(start.getDate() + daysLater);
  return start.toISOString();
}

const endOfDay = (date) => startOfDay(date, 1);

/** It never changes: each edit gives a new one. */
export class Query {
  constructor(search = location.search) {
    this.fields = new URLSearchParams(search);
    this.fields.delete("play");
  }

  get(name) {
    return this.fields.get(name) ?? "";
  }

  get url() {
    return link("/", this.fields);
  }

  get isEmpty() {
    return !["q", ...CONDITIONS, "without", "like", "file", "event"].some((name) => this.get(name));
  }

  /** Each as [name, value], in the order in which they were given. */
  get examples() {
    return [...this.fields].filter(([name]) => EXAMPLES.includes(name));
  }

  /** What each step is called, the first one too. A search with one step has none. */
  get steps() {
    const first = this.text.split("\n")[0] || this.get("event") || "Like the examples";
    return this.get("then") ? [first, ...this.fields.getAll("then").map(stepName)] : undefined;
  }

  /** Without all that was said of the results of its words, which would outweigh any other words. */
  get unjudged() {
    return this.with({ like: "", unlike: "", event: "" });
  }

  with(values) {
    const next = new Query(this.fields);
    for (const [name, value] of Object.entries(values)) {
      if (value) next.fields.set(name, value);
      else next.fields.delete(name);
    }
    return next;
  }

  adding(name, value) {
    const next = this.dropping((other, its) => other === name && its === value);
    next.fields.append(name, value);
    return next;
  }

  dropping(unwanted) {
    return new Query([...this.fields].filter(([name, value]) => !unwanted(name, value)));
  }

  /** "like", "unlike" or nothing. */
  verdictOn(videoId) {
    return this.examples.find(([name, value]) => name !== "file" && parseMark(value).video === videoId)?.[0];
  }

  forgetting(videoId) {
    return this.dropping(
      (name, value) => ["like", "unlike"].includes(name) && parseMark(value).video === videoId,
    );
  }

  /** A video can have several marks, but all of one verdict. */
  marking(verdict, videoId, seconds) {
    const kept = this.verdictOn(videoId) === verdict ? this : this.forgetting(videoId);
    return kept.adding(verdict, markAt(videoId, seconds));
  }

  get judgments() {
    const files = this.fields.getAll("file").map(parseFile);
    const marks = (name) => this.fields.getAll(name).map(parseMark);
    return { like: [...files, ...marks("like")], unlike: marks("unlike") };
  }

  get filter() {
    const given = (name, convert) => (this.get(name) ? convert(this.get(name)) : undefined);
    return {
      tags: given("tags", parseTags),
      min_duration_seconds: given("min", String),
      max_duration_seconds: given("max", String),
      ...(this.get("after") ? { after: this.get("after") } : { recorded_after: given("from", startOfDay) }),
      ...(this.get("before") ? { before: this.get("before") } : { recorded_before: given("to", endOfDay) }),
      time_zone: this.get("after") || this.get("before") ? ZONE : undefined,
    };
  }

  /** The words, with each condition as the server reads it: said:"good morning". */
  get text() {
    const spelt = (name) => this.get(name) && `${name}:"${this.get(name).replace(/["“”„«»「」]/g, " ")}"`;
    return [this.get("q"), ...CONDITIONS.map(spelt)].filter(Boolean).join(" ");
  }

  get request() {
    const { filter, judgments } = this;
    return {
      text: this.text,
      without: parsePhrases(this.get("without")),
      event: this.get("event"),
      method: this.get("method"),
      min_probability: this.get("least") ? this.get("least") / 100 : undefined,
      then: this.fields.getAll("then").map(parseStep),
      within_seconds: (this.get("then") && this.get("within")) || undefined,
      group_copies: !this.get("copies"),
      filter,
      ...judgments,
    };
  }
}
