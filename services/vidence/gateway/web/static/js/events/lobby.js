// The choice between a scored round and a teaching round.

import { call } from "../api.js";
import { ask, checkbox, field } from "../dialogs.js";
import { fill, h, icon } from "../dom.js";
import { count } from "../format.js";
import { go, link } from "../router.js";
import { button, heading } from "../widgets.js";

export async function startRound(event, kind) {
  const { round } = await call("StartRound", { event, kind });
  go(link("/quiz", { round: round.round_id }));
}

export async function showLobby(element, event, signal) {
  const [{ labelled_positives, labelled_negatives, imported_labels }, { rounds }] = await Promise.all([
    call("GetEvidenceReport", { event }, signal),
    call("ListOpenRounds", { event }, signal),
  ]);
  const reload = () => showLobby(element, event, signal);
  const canScore = labelled_positives > 0 && labelled_negatives > 0;
  const start = (kind, label, isFirstChoice, disabled) =>
    button(
      isFirstChoice && !rounds.length ? ".primary" : "",
      { disabled },
      () => startRound(event, kind),
      label,
    );
  const choice = (iconName, title, text, state, ...actions) =>
    h(
      ".panel",
      {},
      icon(iconName),
      h("h2", {}, title),
      h("p", {}, text),
      h("p.quiet", {}, state),
      h(".actions", {}, actions),
    );
  fill(
    element,
    heading(event, {
      eyebrow: "Event quiz",
      lines: h("p.quiet", {}, "How little do you need to see to know that it happened?"),
    }),
    rounds.map((round) => openRound(round, reload)),
    h(
      ".choices",
      {},
      choice(
        "like",
        "Teach the search",
        "Look at ten videos that the search is unsure of. What you reveal before a yes becomes evidence, and what you reveal before a no becomes a cue to reject.",
        "Needs no labels.",
        start("ROUND_KIND_TEACHING", "Start teaching", !canScore),
      ),
      choice(
        "eye",
        "Play for points",
        "The right answers are known. Every reveal costs points, and a wrong answer scores nothing.",
        `${count(labelled_positives, "video")} known to show it, and ${labelled_negatives} known not to.${canScore ? "" : " A round needs one of each."}`,
        start("ROUND_KIND_SCORED", "Start a scored round", canScore, !canScore),
        button(
          ".plain",
          {},
          () => importLabels(event, imported_labels, reload),
          icon("upload"),
          "Import labels",
        ),
      ),
    ),
  );
}

function openRound({ round_id, kind, questions }, reload) {
  const answers = count(questions.filter((question) => question.shows_event !== undefined).length, "answer");
  const discard = () =>
    ask(
      {
        title: "Discard this round?",
        text: `Its ${answers} will not be used.`,
        confirm: "Discard",
        dangerous: true,
      },
      async () => {
        await call("DiscardRound", { round_id });
        await reload();
      },
    );
  return h(
    ".open-round.panel",
    {},
    h(
      "p",
      {},
      `A ${kind === "ROUND_KIND_SCORED" ? "scored" : "teaching"} round is open, with ${answers} for ${count(questions.length, "video")}.`,
    ),
    h(
      ".actions",
      {},
      h("a.button.primary", { href: link("/quiz", { round: round_id }) }, "Continue the round"),
      button(".plain", {}, discard, "Discard"),
    ),
  );
}

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const onload = ({ target }) => resolve(target.result.split(",")[1] ?? "");
    Object.assign(new FileReader(), {
      onload,
      onerror: () => reject(new Error(`${file.name} cannot be read.`)),
    }).readAsDataURL(file);
  });
}

function importLabels(event, earlier, reload) {
  const text =
    "A CSV file with the columns video and label (yes or no), or TREC qrels. They score rounds, and searches never see them.";
  const fields = [
    field("File", { name: "file", type: "file", required: true }),
    field("Topic, if the qrels hold several", { name: "topic" }),
    earlier > 0 &&
      checkbox(`Keep the ${count(earlier, "label")} imported before`, { name: "merge", checked: true }),
  ];
  ask({ title: "Import labels", text, fields, confirm: "Import" }, async ({ file, topic, merge }) => {
    const content = await base64Of(file);
    // Another window may have imported some since this one was drawn.
    const request = {
      event,
      name: file.name,
      topic: topic.trim(),
      content,
      merge: !earlier || Boolean(merge),
    };
    const { positives, negatives, unmatched, changed } = await call("ImportLabels", request);
    await reload();
    const outcome = [
      `Imported ${count(positives + negatives, "label")}.`,
      changed && `${count(changed, "earlier label")} changed.`,
      unmatched && `${unmatched} more named no video in the library, or several.`,
    ];
    return outcome.filter(Boolean).join(" ");
  });
}
