// The choice between a scored round and a teaching round.

import { call } from "../api.js";
import { ask, field } from "../dialogs.js";
import { fill, h, icon } from "../dom.js";
import { count } from "../format.js";
import { go, link } from "../router.js";
import { button, heading } from "../widgets.js";

export async function startRound(event, kind) {
  const { round } = await call("StartRound", { event, kind });
  go(link("/quiz", { round: round.round_id }));
}

export async function showLobby(element, event, signal) {
  const { labelled_positives, labelled_negatives } = await call("GetEvidenceReport", { event }, signal);
  const canScore = labelled_positives > 0 && labelled_negatives > 0;
  const start = (kind, label, isFirstChoice, disabled) =>
    button(isFirstChoice ? ".primary" : "", { disabled }, () => startRound(event, kind), label);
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
          () => importLabels(event, () => showLobby(element, event, signal)),
          icon("upload"),
          "Import labels",
        ),
      ),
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

function importLabels(event, reload) {
  const text =
    "A CSV file with the columns video and label (yes or no), or TREC qrels. They score rounds, and searches never see them.";
  const fields = [
    field("File", { name: "file", type: "file", required: true }),
    field("Topic, if the qrels hold several", { name: "topic" }),
  ];
  ask({ title: "Import labels", text, fields, confirm: "Import" }, async ({ file, topic }) => {
    const request = { event, name: file.name, topic: topic.trim(), content: await base64Of(file) };
    const { positives, negatives, unmatched } = await call("ImportLabels", request);
    await reload();
    return `Imported ${count(positives + negatives, "label")}.${unmatched ? ` ${unmatched} more named no video in the library, or several.` : ""}`;
  });
}
