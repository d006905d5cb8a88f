// Why a moment matches: the words that are said or written, its sound, or what is seen.

import { h } from "../dom.js";
import { chips } from "../widgets.js";

const LABELS = { speech: "Said", text: "Written", sound: "Heard in the sound" };

/** Nothing if the picture is the evidence. */
export function quotation(moment) {
  const label = LABELS[moment?.track];
  return label && h("p.quotation", {}, h("b", {}, label), moment.text && [" ", h("q", { dir: "auto" }, moment.text)]);
}

export function evidence(moment, remarks = []) {
  return [quotation(moment), chips([...remarks, ...(moment?.concepts ?? [])])];
}
