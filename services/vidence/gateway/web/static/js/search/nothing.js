// What a search with no results says, and what it offers.

import { session } from "../api.js";
import { h, icon } from "../dom.js";
import { notice } from "../widgets.js";
import { FILTERS } from "./query.js";

export function nothingFound(query) {
  if (FILTERS.some((name) => query.get(name))) {
    const unfiltered = query.dropping((name) => FILTERS.includes(name));
    return notice(
      "filter",
      "No video passes these filters",
      "Widen them, or take them away.",
      h("a.button", { href: unfiltered.url }, "Clear the filters"),
    );
  }
  if (!query.isEmpty)
    return notice("search", "Nothing is left to show", "Take out an example, or add videos to the library.");
  const add = session.may_write && h("a.button.primary", { href: "/library" }, icon("upload"), "Add videos");
  return notice(
    "film",
    "There is nothing to search yet",
    "Videos appear here as soon as they are indexed.",
    add,
  );
}
