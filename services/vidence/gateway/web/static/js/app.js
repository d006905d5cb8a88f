// Shows the page that the address names.

import { session } from "./api.js";
import { presentCursor, startWatching } from "./changes.js";
import { fill, h, ignoreDoubleClicks } from "./dom.js";
import { takeOwnerKey } from "./owner-key.js";
import { closePlayer, followAddress } from "./player/opening.js";
import { addressWith, followLinks } from "./router.js";
import { guardWindow, loadSession, signOut } from "./session.js";
import { attempt, button, failureNotice } from "./widgets.js";

// A page's `show(main, signal)` may return a function, which then handles changes of address within it.
const PAGES = {
  "/": ["search", "Search", () => import("./search/page.js")],
  "/library": ["library", "Library", () => import("./library/page.js")],
  "/events": ["events", "Events", () => import("./events/list.js")],
  "/moments": ["search", "Moments", () => import("./moments/page.js")],
  "/alerts": ["alerts", "Alerts", () => import("./moments/alerts.js")],
  "/cameras": ["cameras", "Cameras", () => import("./cameras/page.js")],
  "/webhooks": ["alerts", "Webhooks", () => import("./events/webhooks.js")],
  "/quiz": ["events", "Quiz", () => import("./events/quiz.js")],
  "/report": ["events", "Evidence", () => import("./events/report.js")],
};

const main = document.querySelector("main");
let shown = null;
let connection = null;

/** Learns the session, and starts following the library. */
async function connect() {
  const [cursor] = await Promise.all([presentCursor(), loadSession()]);
  if (session.has_token && !document.querySelector(".sign-out"))
    document.querySelector(".top").append(button(".plain.sign-out", {}, signOut, "Sign out"));
  startWatching(cursor, () => {
    connection = null;
    showPage();
  });
}

/** Connects once. A failure leaves it to be tried again. */
function connected() {
  connection ??= connect().catch((error) => {
    connection = null;
    throw error;
  });
  return connection;
}

/** `isTrusted` says that the browser moved through the history, and that no link was followed. */
async function route({ isTrusted } = {}) {
  takeOwnerKey();
  if (isTrusted) for (const question of document.querySelectorAll("dialog.ask")) question.close();
  if (shown?.path === location.pathname && shown.update) shown.update();
  else if (!isTrusted || shown.address !== addressWith({ play: "" })) await showPage();
  await attempt(followAddress);
}

async function showPage() {
  if (shown) main.focus({ preventScroll: true });
  shown?.leaving.abort();
  const page = (shown = {
    path: location.pathname,
    address: addressWith({ play: "" }),
    leaving: new AbortController(),
  });
  const [section, title, load] = PAGES[page.path];
  closePlayer();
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
    const [module] = await Promise.all([load(), connected()]);
    page.leaving.signal.throwIfAborted();
    page.update = await module.show(element, page.leaving.signal);
  } catch (error) {
    fill(
      element,
      failureNotice(error, () => route()),
    );
  }
}

guardWindow();
ignoreDoubleClicks();
followLinks();
addEventListener("popstate", route);
route();
