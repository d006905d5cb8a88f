// The address is the app's state, so that every view can be shared, reloaded and gone back to.

export function link(path, fields) {
  return `${path}?${new URLSearchParams(fields)}`;
}

export function go(url) {
  if (new URL(url, location).href !== location.href) history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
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
