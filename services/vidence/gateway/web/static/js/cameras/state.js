// How a camera is doing, and its latest picture.

import { apiUrl } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { length, minute, size } from "../format.js";
import { pause } from "../timing.js";
import { describeRetention } from "./forms.js";

const REFRESH_MILLISECONDS = 3000;
const LAG_SHOWN_SECONDS = 5;

/** Runs `refresh` every few seconds while the page is in view. The top of the page tells of a server that is down. */
export async function keepFresh(refresh, signal) {
  while (!signal.aborted) {
    await pause(REFRESH_MILLISECONDS);
    if (!document.hidden && !signal.aborted) await refresh().catch(() => {});
  }
}

/** Its two elements stay, and `update` redraws what is in them. */
export class CameraState {
  picture = h("span.frame.loaded", {}, icon("film"));
  lines = h(".camera-state");

  update(camera) {
    const state = camera.state.replace("CAMERA_STATE_", "").toLowerCase();
    const { problem, recorded_until, lag_seconds } = camera;
    fill(
      this.lines,
      h(`p.state.${state}`, {}, state[0].toUpperCase() + state.slice(1)),
      h("p.problem", {}, problem),
      state !== "recording" && recorded_until && h("p", {}, `Its footage ends at ${minute(recorded_until)}.`),
      lag_seconds > LAG_SHOWN_SECONDS && h("p.problem", {}, `Indexing is ${length(lag_seconds)} behind.`),
      h("p.quiet", {}, `${size(Number(camera.size_bytes))}, kept ${describeRetention(camera.retention)}`),
    );
    if (recorded_until && recorded_until !== this.shownUntil) {
      this.shownUntil = recorded_until;
      const src = apiUrl("GetCameraPicture", { name: camera.name, v: recorded_until });
      // The picture before it stays until this one has loaded.
      h("img", { alt: `The latest picture of ${camera.name}`, src }).onload = ({ target }) =>
        fill(this.picture, target);
    }
  }
}
