// Builds elements. A string always becomes a text node, so no name, tag or query can become markup.

/** h("a.card.wide", { href, onclick, "aria-label": …, "--at": … }, ...children) */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

/** Replaces the children. Empty ones are left out, so that `condition && child` can stand among them. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Fills the element, and keeps the focus in it if it was there. */
export function refill(element, ...children) {
  const restore = element.contains(document.activeElement) && rememberFocus();
  fill(element, ...children);
  if (restore) restore();
}

const labelOf = (control) => control.ariaLabel ?? control.textContent;

/**
 * Returns a function that gives the focus back. If its control has gone by then, the focus goes to the nearest
 * part of the page that is left: to the control there with the same label, or else to the first.
 */
export function rememberFocus() {
  const focused = document.activeElement;
  const places = [];
  for (let part = focused; part.closest("main, dialog"); part = part.parentElement)
    places.push(part, ...(part.matches("li") ? [part.nextElementSibling, part.previousElementSibling] : []));
  return () => {
    for (const place of places) {
      const controls = (place?.isConnected ? [place, ...place.querySelectorAll("*")] : []).filter(
        (it) => it.tabIndex >= 0 && !it.disabled && it.checkVisibility(),
      );
      const control = controls.find((it) => labelOf(it) === labelOf(focused)) ?? controls[0];
      if (control) return control.focus({ preventScroll: true });
    }
  };
}

const ICONS = {
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 2.5-2.5L20 17M15.5 9h.01",
  filter: "M4 7h16M7 12h10M10 17h4",
  yes: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  like: "M12 4l1.9 5.6L20 12l-6.1 2.4L12 20l-1.9-5.6L4 12l6.1-2.4z",
  save: "M7 4h10v16l-5-4-5 4z",
  link: "M10 14l4-4M11 7l1.5-1.5a4.2 4.2 0 0 1 6 6L17 13M13 17l-1.5 1.5a4.2 4.2 0 0 1-6-6L7 11",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  upload: "M12 16V5M7.5 9 12 4.5 16.5 9M5 20h14",
  previous: "M14.5 6l-6 6 6 6",
  next: "M9.5 6l6 6-6 6",
  tag: "M4 4h8l8 8-8 8-8-8zM8.5 8.5h.01",
  retry: "M19 12a7 7 0 1 1-2.5-5.4L19 9M19 4.5V9h-4.5",
  remove: "M5 7h14M9.5 7V4.5h5V7M7 7l.8 13h8.4L17 7",
  eye: "M3 12c4.5-8 13.5-8 18 0-4.5 8-13.5 8-18 0zM12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
  film: "M4 5h16v14H4zM8 5v14M16 5v14M4 9.7h4M4 14.3h4M16 9.7h4M16 14.3h4",
  alert: "M12 4l9 16H3zM12 10v4.5M12 17.3h.01",
  folder: "M3.5 6h6l2 2.5h9V19h-17z",
  edit: "M4.5 19.5l1-4L16 5l3 3L8.5 18.5zM14 7l3 3",
  up: "M12 19V5M6 11l6-6 6 6",
  collect: "M4 7h12M4 12h9M4 17h6M18 13v8M14 17h8",
  copies: "M8 8h12v12H8zM4 16V4h12",
  date: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 7.5V12l3 2",
  chart: "M6 20v-8M12 20V5M18 20v-5",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("path")).setAttribute("d", ICONS[name]);
  return svg;
}

/** A handler of keydown for single keys, which leaves typing and the browser's own shortcuts alone. */
export function shortcuts(actions) {
  return (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.closest("input:not([type=checkbox]), textarea, select")) return;
    event.preventDefault();
    event.stopPropagation();
    // A letter that is held down a little too long must not judge several videos.
    if (!(event.repeat && /^[ynmdc]$/i.test(event.key))) action();
  };
}

/**
 * Makes a double click count once. Its second half would otherwise undo the first, or land on whatever has come
 * to lie under the pointer, such as the next video's No. A control with the class `repeats` takes every click.
 */
export function ignoreDoubleClicks() {
  const ignore = (event) => {
    if (event.detail < 2 || !event.target.closest("button:not(.repeats), a")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", ignore, { capture: true });
}
