// Opens and closes the one player. Its moment stands in the address as ?play=VIDEO@SECONDS on any page, so it
// can be shared and reloaded, and Back closes it.

import { call } from "../api.js";
import { onChange, outdates } from "../changes.js";
import { addressWith, amend, go } from "../router.js";
import { markAt, parseMark, Query } from "../search/query.js";
import { toast } from "../widgets.js";
import { Player } from "./player.js";

const OPENED = "opened the player";
const NO_RESULTS = {
  mark: ({ video }, seconds) => go(new Query("").marking("like", video.video_id, seconds).url),
};

let player = null;
let results = NO_RESULTS;

const playing = () => new URLSearchParams(location.search).get("play");

/** Gives the player a page's results: its actions, find(videoId) for a hit, and closed(hit). */
export function playAmong(actions, signal) {
  results = actions;
  signal.addEventListener("abort", () => (results = NO_RESULTS));
}

export function play(hit, seconds = hit.moments[0]?.start_seconds ?? 0) {
  const values = { play: markAt(hit.video.video_id, seconds) };
  if (player || playing()) amend(values);
  else history.pushState(OPENED, "", addressWith(values));
  player ??= open();
  player.show(hit, seconds);
}

export async function playVideo(video, seconds) {
  play({ ...(await call("GetVideo", { video })), moments: [] }, seconds);
}

function open() {
  const { closed } = results;
  const opened = new Player(results, () => {
    if (player === opened) leaveAddress();
    closed?.(opened.hit);
  });
  return opened;
}

function leaveAddress() {
  player = null;
  if (history.state === OPENED) history.back();
  else amend({ play: "" });
}

/** Closes the player, and leaves the address alone. */
export function closePlayer() {
  player?.close();
  player = null;
}

export function isPlaying() {
  return player !== null;
}

/** The address of a search, at which the player stays open if it is. */
export function keepingPlayer(query) {
  return query.with({ play: player && playing() }).url;
}

export async function followAddress() {
  const wanted = playing();
  if (!wanted) return closePlayer();
  const { video, start_seconds } = parseMark(wanted);
  if (player?.hit.video.video_id === video) return player.showVerdict();
  try {
    const hit = (await results.find?.(video)) ?? { ...(await call("GetVideo", { video })), moments: [] };
    if (playing() === wanted) play(hit, start_seconds || 0);
  } catch (error) {
    if (error.code === "NOT_FOUND" && playing() === wanted) amend({ play: "" });
    throw error;
  }
}

onChange((change) => {
  if (player?.hit.video.video_id !== change.video_id) return;
  if (!outdates(change, player.hit.video)) return player.update(change.video);
  const { name } = player.hit.video;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  toast(`${name} ${change.video ? "has been replaced" : "is no longer in the library"}.`);
});
