// How sure a result is.

import { h } from "../dom.js";

const LIKELY = 0.5;

export function verdictBadge(probability) {
  if (probability === undefined) return null;
  const likely = probability >= LIKELY;
  // Rounding down never shows a guess as 50%.
  const text = `${likely ? "Likely" : "Guess"} ${Math.floor(probability * 100)}%`;
  return h(`span.verdict${likely ? ".likely" : ""}`, { title: "The probability that this is a match" }, text);
}
