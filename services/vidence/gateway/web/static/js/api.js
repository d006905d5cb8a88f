// The HTTP API, which docs/http.md describes.

const UNREACHABLE = "The server cannot be reached. Is vidence serve still running?";

/** What this browser may do. The app fills it in before it shows a page. */
export const session = { may_write: false, has_token: false };

function failure(status, text) {
  try {
    const { code, message } = JSON.parse(text).error;
    return Object.assign(new Error(message), { code });
  } catch {
    return new Error(`The server answered with status ${status}.`);
  }
}

export async function send(url, options) {
  const response = await fetch(url, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(UNREACHABLE);
  });
  if (!response.ok) throw failure(response.status, await response.text());
  return response;
}

function post(method, request, signal) {
  const headers = { "content-type": "application/json" };
  return send(`/api/v1/${method}`, { method: "POST", headers, body: JSON.stringify(request), signal });
}

export async function call(method, request = {}, signal = undefined) {
  return (await post(method, request, signal)).json();
}

/** Hands each message of a streaming method to `receive`, until the stream ends. */
export async function stream(method, request, receive = () => {}, signal = undefined) {
  const reader = (await post(method, request, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      const message = JSON.parse(line);
      if (message.error) throw failure(200, line);
      receive(message);
    }
  }
}

/** Sends a file to a method that takes a stream. Only XMLHttpRequest reports progress on the way up. */
export function upload(method, file, { first, onProgress = () => {}, signal } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const query = first ? `?${new URLSearchParams({ request: JSON.stringify(first) })}` : "";
    request.open("POST", `/api/v1/${method}${query}`);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () =>
      request.status === 200
        ? resolve(JSON.parse(request.responseText))
        : reject(failure(request.status, request.responseText));
    request.onerror = () => reject(new Error("The file could not be read, or the connection was lost."));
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
  const version = video.content_hash ? { v: video.content_hash.slice(0, 12) } : {};
  return apiUrl(method, { video: video.video_id, ...fields, ...version });
}
