// Shows the page that the address names.

import { send, session } from "./api.js";
import { fill, h } from "./dom.js";
import { followLinks } from "./router.js";
import { button, failureNotice } from "./widgets.js";

// A page's `show(main, signal)` may return a function, which then handles changes of address within it.
const PAGES = {
  "/": ["search", "Search", () => import("./search/page.js")],
  "/library": ["library", "Library", () => import("./library/page.js")],
  "/events": ["events", "Events", () => import("./events/list.js")],
  "/moments": ["search", "Moments", () => import("./moments/page.js")],
  "/alerts": ["alerts", "Alerts", () => import("./moments/alerts.js")],
  "/quiz": ["events", "Quiz", () => import("./events/quiz.js")],
  "/report": ["events", "Evidence", () => import("./events/report.js")],
};

const main = document.querySelector("main");
let shown = null;
let knowsSession = false;

async function loadSession() {
  Object.assign(session, await (await send("/api/session")).json());
  if (session.has_token && !knowsSession) {
    const signOut = () => send("/api/session", { method: "DELETE" }).then(() => location.reload());
    document.querySelector(".top").append(button(".plain", {}, signOut, "Sign out"));
  }
  knowsSession = true;
}

async function route() {
  if (shown?.path === location.pathname && shown.update) return shown.update();
  if (shown) main.focus({ preventScroll: true });
  shown?.leaving.abort();
  const page = (shown = { path: location.pathname, leaving: new AbortController() });
  const [section, title, load] = PAGES[page.path];
  document.title = `${title} · Vidence`;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const anchor of document.querySelectorAll("nav a")) {
    anchor.ariaCurrent = anchor.dataset.section === section ? "page" : null;
  }
  // Each page has an element of its own, so a slow answer cannot draw over the page that came next.
  const element = h(".page", {}, h(".spinner", { role: "status", "aria-label": "Loading" }));
  fill(main, element);
  scrollTo(0, 0);
  try {
    const [module] = await Promise.all([load(), knowsSession || loadSession()]);
    page.leaving.signal.throwIfAborted();
    page.update = await module.show(element, page.leaving.signal);
  } catch (error) {
    fill(element, failureNotice(error, route));
  }
}

followLinks();
addEventListener("popstate", route);
route();
