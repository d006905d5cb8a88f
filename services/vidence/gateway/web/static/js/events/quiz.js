// The event quiz of Bhattacharya, Yu and Chang (2014). The server keeps the answers and the score.

import { call } from "../api.js";
import { onChange } from "../changes.js";
import { fill, h, icon, refill } from "../dom.js";
import { percent } from "../format.js";
import { go, link } from "../router.js";
import { throttled } from "../timing.js";
import { button, heading } from "../widgets.js";
import { showLobby, startRound } from "./lobby.js";
import { QuestionRow } from "./question.js";

export async function show(element, signal) {
  const fields = new URLSearchParams(location.search);
  element.classList.add("narrow");
  if (!fields.has("round")) return showLobby(element, fields.get("event") ?? "", signal);
  const load = async () => (await call("GetRound", { round_id: fields.get("round") }, signal)).round;
  showRound(element, await load());
  // The round hides which videos it has, so only the server can say whether one of them has gone.
  const check = throttled(async () => {
    const round = await load();
    if (round.questions.length !== element.querySelectorAll(".question").length) showRound(element, round);
  }, signal);
  onChange(check, signal);
}

function showRound(element, round) {
  const { round_id, event, text, finished } = round;
  const scored = round.kind === "ROUND_KIND_SCORED";
  const rows = round.questions.map((question, place) => new QuestionRow(round, question, place, showScore));
  const board = h(".scoreboard.panel");
  const figure = (number, label) => h("span.figure", {}, h("b", {}, `${number}`), label);

  async function end(method) {
    await Promise.all(rows.map((row) => row.turn));
    return (await call(method, { round_id })).round;
  }
  const submit = () => end("SubmitRound").then(() => go(link("/", { event })));
  const finish = async () => showRound(element, await end("FinishRound"));

  function showScore() {
    const answered = rows.map((row) => row.question).filter((question) => question.shows_event !== undefined);
    const atStake = answered.reduce((sum, question) => sum + question.points, 0);
    const primary = (action, ...label) => button(".primary", { disabled: !answered.length }, action, label);
    refill(
      board,
      scored && finished
        ? [
            figure(round.score, `of ${rows.length * round.points_per_question} points`),
            figure(percent(round.accuracy), "accuracy"),
          ]
        : [
            figure(`${answered.length}/${rows.length}`, "answered"),
            scored && figure(atStake, "points at stake"),
          ],
      h(
        ".actions",
        {},
        finished && button("", {}, () => startRound(event, round.kind), "Play again"),
        scored && !finished
          ? primary(finish, "Finish and score")
          : primary(submit, icon("search"), round.submitted ? "Search" : "Submit labels and search"),
      ),
    );
  }

  const rule = scored
    ? `Each reveal costs ${round.points_per_reveal} points, and a wrong answer scores nothing.`
    : "Skip any that you are unsure of.";
  const eyebrow = scored ? "Scored round" : "Teaching round";
  const lines = [
    text !== event && h("p.words", {}, text),
    h("p.quiet", {}, `Reveal as few microshots as you need, then answer. ${rule}`),
  ];
  const keys = h(
    "p.keys",
    {},
    h("kbd", {}, "Enter"),
    " reveals, ",
    h("kbd", {}, "Y"),
    " or ",
    h("kbd", {}, "N"),
    " answers",
  );
  showScore();
  fill(
    element,
    heading(`Does it show “${event}”?`, { eyebrow, lines }, !finished && keys),
    h(
      "ol.questions",
      {},
      rows.map((row) => row.element),
    ),
    board,
  );
  (finished ? board.querySelector(".primary") : rows[0]?.tiles[0])?.focus({ preventScroll: true });
}
