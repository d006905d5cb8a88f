// Chooses a folder of the server's own machine, whose videos are then indexed where they lie.

import { send, stream } from "../api.js";
import { ask, checkbox, field } from "../dialogs.js";
import { h, icon, refill } from "../dom.js";
import { count, parsePhrases } from "../format.js";
import { ownerHeaders } from "../owner-key.js";
import { link } from "../router.js";
import { button, iconButton } from "../widgets.js";

/** Paths travel in Base64, because they need not be text. An empty one is the home folder. */
async function listFolder(path, signal) {
  return (await send(link("/api/folders", { path }), { headers: ownerHeaders(), signal })).json();
}

function encoded(text) {
  return btoa(String.fromCharCode(...new TextEncoder().encode(text)));
}

class FolderChooser {
  constructor(folder) {
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.go.click();
    };
    this.address = h("input", { "aria-label": "Folder", autocomplete: "off", spellcheck: false, onkeydown });
    this.up = iconButton("up", "Go up one folder", () => this.open(this.folder.parent.path));
    this.go = button("", {}, () => this.open(this.typedPath), "Go");
    this.list = h("ul.folders", { "aria-label": "Subfolders" });
    this.status = h("p.quiet", { role: "status" });
    this.fields = [h(".folder-address", {}, this.address, this.go, this.up), this.list, this.status];
    this.show(folder);
  }

  get typedPath() {
    return this.address.value === this.folder.name ? this.folder.path : encoded(this.address.value.trim());
  }

  async open(path) {
    this.show(await listFolder(path));
  }

  show(folder) {
    const { name, parent, folders, unlisted_folders, videos } = (this.folder = folder);
    const entry = (it) =>
      h(
        "li",
        {},
        button(".plain", {}, () => this.open(it.path), icon("folder"), h("span", {}, it.name)),
      );
    this.address.value = name;
    this.up.disabled = !parent;
    refill(this.list, folders.map(entry));
    this.list.scrollTop = 0;
    this.status.textContent = `It holds ${count(videos, "video")} and ${count(folders.length + unlisted_folders, "folder")}.${unlisted_folders ? " Type the path of one that is not listed." : ""}`;
    if (this.address.isConnected && document.activeElement === document.body) this.up.focus();
  }
}

export async function addFolder() {
  // A server may have no home folder.
  const home = await listFolder("").catch(() => listFolder(encoded("/")));
  const chooser = new FolderChooser(home);
  const text =
    "The videos in it and in its folders are indexed where they lie. No file is copied or changed.";
  const fields = [
    chooser.fields,
    field("Leave out, now and later", { name: "exclude", placeholder: "proxies, *.gif" }),
    checkbox("Bring back what I have removed", { name: "removed" }),
    checkbox("Remove indexed clutter, and what is left out", { name: "clutter" }),
  ];
  ask(
    { title: "Add a folder", text, fields, confirm: "Add this folder" },
    async (wishes, signal) => {
      const { path, name } = await listFolder(chooser.typedPath, signal);
      const found = { added: 0, known: 0, removed: 0, clutter: 0, problems: [] };
      const receive = ({ videos, unchanged, problems, removed_earlier, clutter }) => {
        found.added += videos.length;
        found.known += Number(unchanged);
        found.removed += Number(removed_earlier);
        found.clutter += clutter.length;
        found.problems.push(...problems);
        chooser.status.textContent = `Found ${count(found.added + found.known, "video")} so far…`;
      };
      const request = {
        paths: [path],
        exclude: parsePhrases(wishes.exclude),
        include_removed: Boolean(wishes.removed),
        remove_clutter: Boolean(wishes.clutter),
      };
      await stream("RegisterFiles", request, { receive, signal, headers: ownerHeaders() });
      if (!(found.added || found.known || found.removed || found.clutter))
        throw new Error(found.problems[0] ?? `${name} holds no video.`);
      const outcome = [
        `Added ${count(found.added, "video")}.`,
        found.known && `The library had ${found.known.toLocaleString("en")} already.`,
        found.removed && `Left out ${count(found.removed, "file")} that you had removed.`,
        found.clutter &&
          `${wishes.clutter ? "Removed" : "The library still holds"} ${count(found.clutter, "file")} of clutter.`,
        found.problems[0],
        found.problems.length > 1 &&
          `${count(found.problems.length - 1, "other place")} could not be read either.`,
      ];
      return outcome.filter(Boolean).join(" ");
    },
  );
}
