// The choice of a ranking method.

import { call } from "../api.js";
import { h } from "../dom.js";

export class MethodChoice {
  constructor() {
    this.usual = h("option", { value: "" }, "auto");
    this.auto = h("option", { value: "auto", hidden: true }, "auto");
    this.element = h("select", { name: "method" }, this.usual, this.auto);
  }

  /** Makes sure that `method`, which may have settings, can be chosen. With an event, no choice is not auto. */
  offer(method, event = "") {
    this.usual.textContent = event ? "The event's own" : "auto";
    this.auto.hidden = !event && method !== "auto";
    this.add(method);
  }

  add(name, title) {
    if (![...this.element.options].some((option) => option.value === name))
      this.element.append(h("option", { value: name, title }, name));
  }

  async load(signal) {
    this.known ??= await call("ListMethods", {}, signal);
    for (const { name, description } of this.known.methods) this.add(name, description);
  }
}
