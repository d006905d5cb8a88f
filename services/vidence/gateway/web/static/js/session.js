// Signing out, in every window at once.

import { access, send, session } from "./api.js";
import { forgetOwnerKey } from "./owner-key.js";

const windows = new BroadcastChannel("session");

/** Has the other windows ask the server whether their session still holds. */
export function tellOtherWindows() {
  windows.postMessage("changed");
}

export async function loadSession() {
  Object.assign(session, await (await send("/api/session")).json());
}

export async function signOut() {
  forgetOwnerKey();
  await send("/api/session", { method: "DELETE" });
  access.abort();
}

/** Clears this window as soon as its session is known to have ended, here or anywhere. */
export function guardWindow() {
  const clear = () => {
    document.title = "Vidence";
    document.body.replaceChildren();
  };
  access.signal.addEventListener("abort", () => {
    tellOtherWindows();
    clear();
    // The address holds the user's words, so it goes too. Every other listener runs first.
    setTimeout(() => location.replace("/"));
  });
  // A refusal aborts `access`, and any other failure says nothing of the session.
  windows.onmessage = () => send("/api/session").catch(() => {});
  // A browser may keep a page whole in memory for Back, however it was told not to store it.
  addEventListener("pagehide", ({ persisted }) => persisted && session.has_token && clear());
  addEventListener("pageshow", ({ persisted }) => persisted && session.has_token && location.reload());
}
