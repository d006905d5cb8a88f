// An event's evidence report: Bhattacharya, Yu and Chang (2014), Fig. 3, 5 and 9.

import { call, session } from "../api.js";
import { onChangeOf } from "../changes.js";
import { fill, h, icon } from "../dom.js";
import { clock, count, middle, percent } from "../format.js";
import { play, playVideo } from "../player/opening.js";
import { link } from "../router.js";
import { button, chips, heading, thumbnail, timeline } from "../widgets.js";
import { videosOf } from "./edit.js";
import { OUTCOMES } from "./outcomes.js";

const REVEALS = ["1 reveal", "2 reveals", "3 reveals", "4 or more"];
const PICTURES_PER_CLUSTER = 6;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const section = (title, text, ...content) =>
  h("section.panel", {}, h("h2", {}, title), h("p", {}, text), content);

export async function show(element, signal) {
  const name = new URLSearchParams(location.search).get("event") ?? "";
  let event;
  const reload = async () => {
    const [saved, report, { clusters }] = await Promise.all([
      call("GetEvent", { name }, signal),
      call("GetEvidenceReport", { event: name }, signal),
      call("ListNegativeClusters", { event: name }, signal),
    ]);
    event = saved.event;
    showReport(element, event, report, clusters);
  };
  await reload();
  onChangeOf(() => videosOf(event), reload, signal);
}

function showReport(element, { name: event, method }, report, clusters) {
  const actions = h(
    ".actions",
    {},
    h("a.button", { href: link("/", { event }) }, icon("search"), "Search"),
    session.may_write &&
      h("a.button.primary", { href: link("/quiz", { event }) }, icon("eye"), "Play the quiz"),
  );
  fill(
    element,
    heading(event, { eyebrow: "Evidence report" }, actions),
    revealsByOutcome(report),
    whereEvidenceLay(report.evidence),
    negativeClusters(clusters, /[:,]\s*reject\s*=\s*[1-9]/i.test(method)),
  ).classList.add("narrow", "report");
}

function revealsByOutcome({ rounds, reveals }) {
  const title = "Reveals by outcome";
  if (!reveals.length)
    return section(title, "Finish a round of the quiz to see how much had to be seen for each answer.");
  const bars = reveals.map(({ outcome, answers }) => {
    const groups = REVEALS.map((_, group) =>
      group < REVEALS.length - 1 ? (answers[group] ?? 0) : sum(answers.slice(group)),
    );
    const parts = groups.map(
      (number, group) =>
        number && h(`span.reveals-${group + 1}`, { "--answers": number, title: REVEALS[group] }, `${number}`),
    );
    const described = groups.map((number, group) => `${number} with ${REVEALS[group]}`).join(", ");
    return h(
      ".outcome",
      {},
      h("h3", {}, OUTCOMES[outcome][0]),
      h(".stack", { role: "img", "aria-label": described }, parts),
      h("span.quiet", {}, count(sum(answers), "answer")),
    );
  });
  const [total, atOnce] = [
    sum(reveals.flatMap(({ answers }) => answers)),
    sum(reveals.map(({ answers }) => answers[0])),
  ];
  const legend = h(
    ".legend",
    {},
    REVEALS.map((label, group) => h("span", {}, h(`i.reveals-${group + 1}`), label)),
  );
  return section(
    title,
    `${percent(atOnce / total)} of ${count(total, "answer")} in ${count(rounds, "round")} took a single microshot.`,
    bars,
    legend,
  );
}

function picture(video, seconds, watch) {
  return button(
    ".shot",
    { "aria-label": `Play ${video.name} at ${clock(seconds)}` },
    watch,
    thumbnail(video, seconds),
    h("span.time", {}, clock(seconds)),
  );
}

function whereEvidenceLay(evidence) {
  const title = "Where the evidence lay";
  if (!evidence.length)
    return section(title, "Moments that you mark with yes, in a search or in the quiz, appear here.");
  const strips = evidence.map(({ video, moments }) => {
    const inOrder = moments.toSorted((one, other) => one.start_seconds - other.start_seconds);
    const pictures = inOrder.map((moment) =>
      picture(video, middle(moment), () => play({ video, moments }, moment.start_seconds)),
    );
    return h(
      "li",
      {},
      h(".mosaic", {}, pictures),
      timeline(moments, video.duration_seconds),
      h("h3", {}, video.name),
    );
  });
  return section(
    title,
    `The moments that were enough for a yes, in ${count(evidence.length, "video")}.`,
    h("ul.strips", {}, strips),
  );
}

function negativeClusters(clusters, rejects) {
  const title = "Negative clusters";
  if (!clusters.length)
    return section(title, "Moments that you reject with no are grouped here by how they look.");
  const member = ({ video, name, start_seconds = 0 }) => {
    const watch = () => playVideo(video, start_seconds);
    return video
      ? picture({ video_id: video, name }, start_seconds, watch)
      : h("span.frame", { title: name }, icon("film"));
  };
  const groups = clusters.map(({ members, concepts }) =>
    h(
      "li",
      {},
      h(".mosaic", {}, members.slice(0, PICTURES_PER_CLUSTER).map(member)),
      h("h3", {}, count(members.length, "moment")),
      chips(concepts),
    ),
  );
  return section(
    title,
    `What was enough for a no, grouped by how it looks.${rejects ? " Quick rejection drops videos that look like these." : ""}`,
    h("ul.clusters", {}, groups),
  );
}
