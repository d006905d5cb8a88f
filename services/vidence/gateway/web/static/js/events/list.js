// The saved events.

import { call, session } from "../api.js";
import { onChangeOf } from "../changes.js";
import { ask } from "../dialogs.js";
import { fill, h, icon } from "../dom.js";
import { count, day } from "../format.js";
import { link } from "../router.js";
import { heading, iconButton, notice, thumbnail } from "../widgets.js";
import { editEvent, videosOf } from "./edit.js";

export async function show(element, signal) {
  let events = [];
  const reload = async () => {
    const [listed, { rounds }] = await Promise.all([
      call("ListEvents", {}, signal),
      call("ListOpenRounds", {}, signal),
    ]);
    events = listed.events;
    showEvents(element, events, new Set(rounds.map((round) => round.event)), reload);
  };
  await reload();
  onChangeOf(() => events.flatMap(videosOf), reload, signal);
}

function showEvents(element, events, withOpenRound, reload) {
  const text = "Search for something, mark a few results with yes or no, and choose “Save as event”.";
  fill(
    element,
    heading("Events", {
      lines: h("p.quiet", {}, "Saved searches, which get better with every answer you give."),
    }),
    events.length
      ? h(
          "ul.event-list",
          {},
          events.map((event) => eventCard(event, withOpenRound.has(event.name), reload)),
        )
      : notice(
          "save",
          "No event is saved yet",
          text,
          h("a.button.primary", { href: "/" }, icon("search"), "Search"),
        ),
  ).classList.add("narrow");
}

function eventCard(event, hasOpenRound, reload) {
  const { name, text, without, like, unlike, updated_at } = event;
  const pictures = like
    .filter((example) => example.video)
    .map((example) => thumbnail({ video_id: example.video }, example.start_seconds ?? 0));
  const mosaic = [0, 1, 2].map((place) => pictures[place] ?? h("span.frame"));
  const remove = () =>
    ask(
      {
        title: `Delete “${name}”?`,
        text: "Its judgments, labels and quiz rounds go too. No video is removed.",
        confirm: "Delete",
        dangerous: true,
      },
      async () => {
        await call("DeleteEvent", { name });
        await reload();
      },
    );
  const page = (path, selector, label) =>
    h(`a.button${selector}`, { href: link(path, { event: name }) }, label);
  return h(
    "li.panel",
    {},
    h(".mosaic", {}, mosaic),
    h(
      ".title",
      {},
      h("h2", {}, name),
      session.may_write && iconButton("edit", `Edit ${name}`, () => editEvent(event, reload)),
    ),
    event.problem && h("p.problem", {}, `It cannot run. ${event.problem}`),
    text !== name && h("p.words", {}, text),
    without.length > 0 && h("p.words", {}, `Without ${without.join(", ")}`),
    hasOpenRound &&
      h("p", {}, h("a", { href: link("/quiz", { event: name }) }, "A round of its quiz is open")),
    h("p.quiet", {}, `${count(like.length, "example")} for, ${unlike.length} against · ${day(updated_at)}`),
    h(
      ".actions",
      {},
      page("/", "", "Search"),
      session.may_write && page("/quiz", ".plain", "Quiz"),
      page("/report", ".plain", "Evidence"),
      session.may_write && iconButton("remove", `Delete ${name}`, remove),
    ),
  );
}
