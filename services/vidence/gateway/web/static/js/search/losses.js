// An address outlives the videos, files and events that it names. A search goes on without those that have gone.

import { call } from "../api.js";
import { count } from "../format.js";
import { link } from "../router.js";
import { parseMark, parseStep } from "./query.js";

/** The call that fails with NOT_FOUND if what this field of the address names has gone. */
function checkOf(name, value) {
  if (["like", "unlike", "in"].includes(name)) return ["GetVideo", { video: parseMark(value).video }];
  if (!["event", "file", "then"].includes(name)) return null;
  const { event, like } = parseStep(name === "then" ? value : `${name}:${value}`);
  if (event) return ["GetEvent", { name: event }];
  return like && ["Search", { like, page_size: 1, scores_only: true }];
}

async function lossesOf(query, signal) {
  const lost = [];
  for (const [name, value] of query.fields) {
    const check = checkOf(name, value);
    if (check)
      await call(...check, signal).catch(({ code }) => code === "NOT_FOUND" && lost.push([name, value]));
  }
  signal.throwIfAborted();
  return lost;
}

/** Runs `search(query)`, and if need be once more with what is left. Returns notes on what was left out. */
export async function despiteLosses(query, search, signal) {
  try {
    await search(query);
    return [];
  } catch (error) {
    const lost = error.code === "NOT_FOUND" ? await lossesOf(query, signal) : [];
    if (!lost.length) throw error;
    const left = query.dropping((name, value) => lost.some((it) => it[0] === name && it[1] === value));
    const play = new URLSearchParams(location.search).get("play");
    history.replaceState(history.state, "", link(location.pathname, left.with({ play }).fields));
    await search(left);
    const event = lost.find(([name]) => name === "event");
    const others = lost.length - Number(Boolean(event));
    return [
      event && `No event is named “${event[1]}” any more.`,
      others && `Left out ${count(others, "example")} that the library no longer has.`,
    ].filter(Boolean);
  }
}
