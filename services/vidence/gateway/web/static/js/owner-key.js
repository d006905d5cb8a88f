// The key by which the person who started the server may choose folders of its machine.

const NAME = "owner-key";

/** Moves the key from the link that `vidence serve` printed into the browser, and out of the address. */
export function takeOwnerKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!/^[\w-]+$/.test(key ?? "")) return;
  localStorage.setItem(NAME, key);
  history.replaceState(history.state, "", location.pathname + location.search);
}

export function ownerHeaders() {
  return { "x-vidence-owner-key": localStorage.getItem(NAME) ?? "" };
}

export function forgetOwnerKey() {
  localStorage.removeItem(NAME);
}
