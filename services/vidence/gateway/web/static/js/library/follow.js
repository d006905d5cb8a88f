// Follows the library's changes, through restarts of the server.

import { stream } from "../api.js";

const RETRY_MILLISECONDS = 1500;

export function follow(cursor, { onChange, onProgress, onConnection }, signal) {
  const request = { cursor, with_progress: true };
  const receive = ({ change, progress }) => {
    if (progress) return onProgress(progress);
    request.cursor = change.cursor;
    onChange(change);
  };
  return keepStreaming("WatchChanges", request, receive, onConnection, signal);
}

/** A hidden tab lets go, because a browser has only six connections to a server for all its tabs. */
export async function keepStreaming(method, request, receive, onConnection, signal) {
  while (!signal.aborted) {
    const turn = new AbortController();
    const until = AbortSignal.any([signal, turn.signal]);
    document.addEventListener("visibilitychange", () => turn.abort(), { signal: until });
    // The stream says nothing while nothing changes, so one that has not failed at once is taken as open.
    const opened = setTimeout(() => onConnection(true), RETRY_MILLISECONDS / 2);
    try {
      if (!document.hidden) await stream(method, request, receive, until);
    } catch {
      if (!until.aborted) onConnection(false);
    }
    clearTimeout(opened);
    if (!until.aborted) await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    turn.abort();
  }
}
