// The cameras, or with ?name= one camera's day.

import { call, session } from "../api.js";
import { ask } from "../dialogs.js";
import { fill, h, icon, refill } from "../dom.js";
import { size } from "../format.js";
import { link } from "../router.js";
import { button, heading, iconButton, notice } from "../widgets.js";
import { showDay } from "./day.js";
import { addCamera, describeRetention, editUploadRetention } from "./forms.js";
import { CameraState, keepFresh } from "./state.js";

export async function show(element, signal) {
  const name = new URLSearchParams(location.search).get("name");
  if (name) return showDay(element, name, signal);

  const [list, cards] = [h("ul.camera-list"), new Map()];
  const empty = notice("film", "No camera yet", "A camera that is added is recorded, and raises alerts.");
  const reload = async () => {
    const { cameras } = await call("ListCameras", {}, signal);
    const rows = cameras.map((camera) => {
      if (!cards.has(camera.name)) cards.set(camera.name, card(camera.name, reload));
      cards.get(camera.name).state.update(camera);
      return cards.get(camera.name).row;
    });
    if (rows.length !== list.children.length || rows.some((row) => !list.contains(row))) refill(list, rows);
    empty.hidden = rows.length > 0;
  };
  const [uploads] = await Promise.all([session.is_operator && uploadsLine(signal), reload()]);
  const add = session.is_operator && button(".primary", {}, () => addCamera(reload), icon("film"), "Add a camera");
  fill(element, heading("Cameras", {}, add), empty, list, uploads);
  keepFresh(reload, signal);
}

function card(name, reload) {
  const [state, href] = [new CameraState(), link("/cameras", { name })];
  const text = "It is no longer recorded. Its footage stays until it expires.";
  const remove = () =>
    ask({ title: `Remove “${name}”?`, text, confirm: "Remove", dangerous: true }, async () => {
      await call("RemoveCamera", { name });
      await reload();
    });
  const row = h(
    "li.panel",
    {},
    h("a", { href, "aria-label": `The day of ${name}` }, state.picture),
    h(
      ".title",
      {},
      h("h2", {}, h("a", { href }, name)),
      session.is_operator && iconButton("remove", `Remove ${name}`, remove),
    ),
    state.lines,
  );
  return { row, state };
}

async function uploadsLine(signal) {
  const line = h("p.quiet.upload-retention");
  const reload = async () => {
    const { retention, size_bytes } = await call("GetRetention", {}, signal);
    refill(
      line,
      `Uploads take ${size(Number(size_bytes))}, and are kept ${describeRetention(retention)}.`,
      iconButton("edit", "Change how long uploads are kept", () => editUploadRetention(retention, reload)),
    );
  };
  await reload();
  return line;
}
