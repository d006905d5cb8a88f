// The HTTP API, which docs/http.md describes.

import { inPlainWords } from "./wording.js";

const UNREACHABLE = "The server cannot be reached. Is vidence serve still running?";

/** What this browser may do. The app fills it in before it shows a page. */
export const session = {};

/** Is aborted when the server no longer takes this page's session. */
export const access = new AbortController();

function failure(status, text) {
  try {
    const { code, message } = JSON.parse(text).error;
    if (code === "UNAUTHENTICATED") access.abort();
    return Object.assign(new Error(inPlainWords(message)), { code });
  } catch {
    const code = [502, 503, 504].includes(status) ? "UNAVAILABLE" : undefined; // from a proxy
    return Object.assign(new Error(`The server answered with status ${status}.`), { code });
  }
}

function disconnected(error) {
  return error?.name === "AbortError"
    ? error
    : Object.assign(new Error(UNREACHABLE), { code: "UNAVAILABLE" });
}

/** Tabs share the cookie, so each request also says whose page it comes from. */
function ownSession() {
  return "session_id" in session ? { "x-vidence-session": session.session_id } : {};
}

export async function send(url, { headers, ...options } = {}) {
  const response = await fetch(url, { headers: { ...ownSession(), ...headers }, ...options }).catch(
    (error) => {
      throw disconnected(error);
    },
  );
  if (!response.ok) throw failure(response.status, await response.text());
  return response;
}

/** A file's name must not be able to reverse what follows it, and so pass for another. */
function withPlainNames(_, value) {
  if (!value?.video_id || !value.paths) return value;
  const plain = (text) =>
    text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (it) => `\\u${it.charCodeAt(0).toString(16)}`);
  return { ...value, name: plain(value.name), paths: value.paths.map(plain) };
}

function post(method, request, signal, moreHeaders) {
  const headers = { "content-type": "application/json", ...moreHeaders };
  return send(`/api/v1/${method}`, { method: "POST", headers, body: JSON.stringify(request), signal });
}

export async function call(method, request = {}, signal = undefined) {
  return JSON.parse(await (await post(method, request, signal)).text(), withPlainNames);
}

/** Saves the file that a method gives. */
export async function download(method, request, name, signal) {
  const href = URL.createObjectURL(await (await post(method, request, signal)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Hands each message of a streaming method to `receive`, until the stream ends. */
export async function stream(method, request, { receive = () => {}, signal, headers } = {}) {
  const { body } = await post(method, request, signal, headers);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const read = () => reader.read().catch((error) => Promise.reject(disconnected(error)));
  let rest = "";
  for (let part = await read(); !part.done; part = await read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      const message = JSON.parse(line, withPlainNames);
      if (message.error) throw failure(200, line);
      receive(message);
    }
  }
}

/** Sends a file to a method that takes a stream. Only XMLHttpRequest reports progress on the way up. */
export function upload(method, file, { first, onProgress = () => {}, signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const query = first ? `?${new URLSearchParams({ request: JSON.stringify(first) })}` : "";
    request.open("POST", `/api/v1/${method}${query}`);
    for (const header of Object.entries(ownSession())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () =>
      request.status === 200
        ? resolve(JSON.parse(request.responseText))
        : reject(failure(request.status, request.responseText));
    // A browser reports a lost connection and an unreadable file alike.
    request.onerror = () =>
      file
        .slice(0, 1)
        .arrayBuffer()
        .then(
          () => reject(disconnected()),
          () => reject(new Error("The file cannot be read. It may have been moved or changed.")),
        );
    request.onabort = () => reject(signal.reason);
    signal?.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

export function apiUrl(method, fields) {
  return `/api/v1/${method}?${new URLSearchParams(fields)}`;
}

/** With the content's hash in it, the URL never changes its meaning, and the browser may keep the answer. */
export function mediaUrl(method, video, fields = {}) {
  const mayGrow = video.tags?.camera;
  const version = video.content_hash && !mayGrow ? { v: video.content_hash.slice(0, 12) } : {};
  return apiUrl(method, { video: video.video_id, ...fields, ...version });
}
