// Asks for a new camera, and for how long footage is kept.

import { call, send } from "../api.js";
import { ask, checkbox, field } from "../dialogs.js";
import { h } from "../dom.js";
import { count, parseTags, size } from "../format.js";
import { ownerHeaders } from "../owner-key.js";

const DAY_SECONDS = 86_400;
const DEFAULT_KEEP_SECONDS = 14 * DAY_SECONDS;

/** With the owner's key, if this browser has it, a request may name any host. */
export async function callAsOwner(method, request, signal) {
  const options = { method: "POST", headers: ownerHeaders(), body: JSON.stringify(request), signal };
  return (await send(`/api/v1/${method}`, options)).json();
}

export function describeRetention({ keep_seconds, keep_matches_seconds, max_bytes }) {
  const days = (seconds) => count(Number((seconds / DAY_SECONDS).toPrecision(3)), "day");
  const parts = [
    keep_seconds ? `for ${days(keep_seconds)}` : "for ever",
    keep_matches_seconds && `matches for ${days(keep_matches_seconds)}`,
    Number(max_bytes) && `up to ${size(max_bytes)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function retentionFields({ keep_seconds, keep_matches_seconds, max_bytes }) {
  const amount = (label, name, value, placeholder) =>
    field(label, { name, type: "number", min: 0.001, step: "any", value: value || "", placeholder });
  return h(
    ".pair",
    {},
    amount("Days to keep", "keep", keep_seconds / DAY_SECONDS, "For ever"),
    amount("Days for matches", "matches", keep_matches_seconds / DAY_SECONDS, "The same"),
    amount("GB at most", "size", max_bytes / 1e9, "No limit"),
  );
}

function retentionOf({ keep, matches, size }) {
  return {
    keep_seconds: keep * DAY_SECONDS,
    keep_matches_seconds: matches * DAY_SECONDS,
    max_bytes: Math.round(size * 1e9),
  };
}

export function addCamera(onAdded) {
  const fields = [
    field("Name", { name: "name", required: true, placeholder: "Front door" }),
    field("Address", { name: "url", required: true, placeholder: "rtsp://192.168.1.20/stream" }),
    h(
      ".pair",
      {},
      field("User", { name: "user" }),
      field("Password", { name: "password", type: "password", autocomplete: "new-password" }),
    ),
    field("Tags", { name: "tags", placeholder: "place=garden" }),
    retentionFields({ keep_seconds: DEFAULT_KEEP_SECONDS }),
    checkbox("Trust the camera's own certificate", { name: "trust" }),
    checkbox("Replace the camera of this name", { name: "replace" }),
  ];
  ask({ title: "Add a camera", fields, confirm: "Add" }, async (values, signal) => {
    const credentials = [values.user, values.password].map(encodeURIComponent).join(":");
    const request = {
      name: values.name.trim(),
      url: values.user ? values.url.replace("://", () => `://${credentials}@`) : values.url,
      tags: parseTags(values.tags),
      retention: retentionOf(values),
      trust_any_certificate: "trust" in values,
      replace: "replace" in values,
    };
    await callAsOwner("AddCamera", request, signal);
    await onAdded();
  });
}

export function editUploadRetention(retention, onSaved) {
  const text = "Uploads past these limits are deleted, unless they are pinned or an event uses them.";
  const fields = [retentionFields(retention)];
  ask({ title: "Keep uploads", text, fields, confirm: "Save" }, async (values) => {
    await call("SetRetention", { retention: retentionOf(values) });
    await onSaved();
  });
}
