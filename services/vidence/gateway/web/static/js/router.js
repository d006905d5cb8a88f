// The address is the app's state, so that every view can be shared, reloaded and gone back to.

export function link(path, fields) {
  const query = new URLSearchParams(fields);
  return query.size ? `${path}?${query}` : path;
}

export function go(url) {
  if (new URL(url, location).href !== location.href) history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** The present address, with these fields set, or taken out where they are empty. */
export function addressWith(values) {
  const fields = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(values)) {
    if (value) fields.set(name, value);
    else fields.delete(name);
  }
  return link(location.pathname, fields);
}

/** Corrects the address, with no step in the history and no drawing. */
export function amend(values) {
  history.replaceState(history.state, "", addressWith(values));
}

export function followLinks() {
  history.scrollRestoration = "manual"; // a page is drawn afresh, and a closed player has its own place
  document.addEventListener("click", (event) => {
    const anchor = event.target.closest("a[href^='/']");
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(anchor.href);
  });
}
