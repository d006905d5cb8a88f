// Follows a stream that has no end, through restarts of the server.

import { stream } from "./api.js";
import { fill, h } from "./dom.js";
import { pause } from "./timing.js";
import { note } from "./widgets.js";

const RETRY_MILLISECONDS = 1500;

const status = document.querySelector(".status").appendChild(h("div"));

/**
 * `receive` must keep the request's cursor up to date. While the stream is broken, the top of the page says why.
 * `restart` is called if the server no longer knows the cursor, as after a restore.
 */
export async function follow(method, request, { receive, restart }, signal) {
  while (!signal.aborted) {
    // A hidden tab lets go, because a browser has only six connections to a server for all its tabs.
    const turn = new AbortController();
    const until = AbortSignal.any([signal, turn.signal]);
    document.addEventListener("visibilitychange", () => turn.abort(), { signal: until });
    // The stream says nothing while nothing changes, so one that has not failed at once is taken as open.
    const opened = setTimeout(() => fill(status), RETRY_MILLISECONDS / 2);
    try {
      if (!document.hidden) await stream(method, request, { receive, signal: until });
    } catch (error) {
      if (error.code === "OUT_OF_RANGE") return restart();
      const cause = error.code === "UNAVAILABLE" ? "The server cannot be reached." : error.message;
      if (!until.aborted) fill(status, note(`${cause} This page may be out of date meanwhile.`));
    }
    clearTimeout(opened);
    if (!until.aborted) await pause(RETRY_MILLISECONDS);
    turn.abort();
  }
}
