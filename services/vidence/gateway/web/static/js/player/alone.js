// Plays a video from a page that has no search of its own.

import { go } from "../router.js";
import { Query } from "../search/query.js";
import { Player } from "./player.js";

export function playAlone(video, moments = [], seconds = moments[0]?.start_seconds ?? 0) {
  const mark = (_, at) => go(new Query("").marking("like", video.video_id, at).url);
  new Player({ mark }).show({ video, moments }, seconds);
}
