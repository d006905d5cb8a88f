// Lists the groups of videos that hold the same footage.

import { stream } from "../api.js";
import { modal } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { count, facts, middle, span } from "../format.js";
import { button, folderLine, thumbnail } from "../widgets.js";

const MOST_SHOWN = 200;

function copyRow(copy) {
  const { video } = copy;
  const about = h("small.quiet", {}, `${span(copy)} of ${facts(video)}`);
  return h("li", {}, thumbnail(video, middle(copy)), h(".name", {}, video.name, about, folderLine(video)));
}

export async function showCopies() {
  const looking = new AbortController();
  const status = h("p.quiet", { role: "status" }, "Comparing the videos…");
  const list = h(".copies", { tabIndex: 0, role: "group", "aria-label": "Groups" });
  const close = button("", {}, () => dialog.close(), "Close");
  const content = h("form", {}, h("h2", {}, "Copies"), status, list, h(".actions", {}, close));
  const dialog = modal(".ask", "Copies", content);
  dialog.addEventListener("close", () => looking.abort());
  let groups = 0;
  const receive = (found) => {
    for (const { copies } of found.groups)
      if (++groups <= MOST_SHOWN) list.append(h("ul.collection.panel", {}, copies.map(copyRow)));
  };
  await stream("FindCopies", {}, { receive, signal: looking.signal }).catch((error) => {
    dialog.close();
    throw error;
  });
  const more = groups > MOST_SHOWN && ` These are the first ${MOST_SHOWN}.`;
  fill(status, groups ? `${count(groups, "group")} of the same footage.` : "There are no copies.", more);
}
