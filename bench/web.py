"""Times the HTTP API beside gRPC, renditions, and the library page on a small and a large catalog."""

import argparse
import http.client
import json
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

from bench.processes import VIDENCE
from vidence.common.runtime.channels import open_channel
from vidence.v1.search_pb2 import SearchRequest
from vidence.v1.search_pb2_grpc import SearchServiceStub

LARGE = 100_000
# When the first rows, and then the totals, were put on the page.
_WATCH_PAGE = """
window.shown = {};
new MutationObserver(() => {
  if (document.querySelector(".row h3")) shown.rows ??= performance.now();
  if (document.querySelector(".heading p")?.textContent.includes("video")) shown.totals ??= performance.now();
}).observe(document, { childList: true, subtree: true });
"""


class Server:
    def __init__(self, url: str, address: str) -> None:
        self.url, self.address = url, address
        self._connection = http.client.HTTPConnection(url.removeprefix("http://"))

    def post(self, method: str, **request: object) -> bytes:
        self._connection.request("POST", f"/api/v1/{method}", json.dumps(request).encode())
        response = self._connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        return body


@contextmanager
def served(library: Path) -> Iterator[Server]:
    command = [VIDENCE, "serve", "--library", library, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield Server(
                process.stdout.readline().split()[-1], process.stdout.readline().strip().partition("=")[2]
            )
        finally:
            process.terminate()


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - started)


def time_search(
    server: Server, label: str, words: Callable[[str, int], str], page_size: int, repeats: int
) -> None:
    """Each side's time includes parsing its answer. They take turns, so that noise falls on both."""
    with open_channel(server.address) as channel:
        search = SearchServiceStub(channel).Search
        sides = {
            "gRPC": lambda text: search(SearchRequest(text=text, page_size=page_size)),
            "HTTP": lambda text: json.loads(server.post("Search", text=text, page_size=page_size)),
        }
        turns = [
            [milliseconds(partial(side, words(name, turn))) for name, side in sides.items()]
            for turn in range(repeats)
        ]
    over_grpc, over_http = map(statistics.median, zip(*turns, strict=True))
    print(
        f"{label}, {page_size}: gRPC {over_grpc:.1f}, HTTP {over_http:.1f} ms, {over_http / over_grpc:.2f}×"
    )


def time_renditions(server: Server) -> None:
    videos = json.loads(server.post("ListVideos", page_size=11))["videos"]
    for method in ("GetThumbnail", "GetPreview", "GetSegment"):
        place = {"number": 1} if method == "GetSegment" else {"seconds": 5}
        calls = [partial(server.post, method, video=video["video_id"], **place) for video in videos]
        made, cached = (statistics.median(map(milliseconds, calls)) for _ in range(2))
        print(f"{method}: made {made:.0f} ms, cached {cached:.1f} ms")


def grow(library: Path) -> None:
    """Repeat the catalog's videos until it has LARGE. No index learns of them, and the page asks none."""
    with closing(sqlite3.connect(library / "catalog.sqlite")) as catalog, catalog:
        catalog.row_factory = sqlite3.Row
        originals = [dict(row) for row in catalog.execute("SELECT * FROM videos")]
        names = [name for name in originals[0] if name != "key"]
        copies = (
            originals[number % len(originals)] | {"video_id": f"copy-{number}"}
            for number in range(len(originals) - LARGE, 0)
        )
        catalog.executemany(f"INSERT INTO videos ({', '.join(names)}) VALUES (:{', :'.join(names)})", copies)


def time_library_page(server: Server) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.add_init_script(_WATCH_PAGE)
        loads = []
        for _ in range(15):
            page.goto(f"{server.url}/library")
            summary = page.get_by_text("searchable video").inner_text()
            loads.append(page.evaluate("shown"))
            page.wait_for_timeout(300)
    rows, totals = (statistics.median(load[part] for load in loads) for part in ("rows", "totals"))
    server.post(
        "TagVideos",
        selection={"videos": [json.loads(server.post("ListVideos"))["videos"][0]["video_id"]]},
        set_tags={"at": str(time.time())},
    )
    recount = milliseconds(lambda: server.post("GetStatus"))
    print(f"{summary}: rows {rows:.0f} ms, totals {totals:.0f} ms, totals after a change {recount:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="an indexed library; a copy is used")
    parser.add_argument("parts", nargs="+", choices=["search", "renditions", "page"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        library = shutil.copytree(arguments.library, Path(folder) / "library")
        # This brings the indexes up to date, which a server would do in the background while it is timed.
        subprocess.run([VIDENCE, "search", "--library", library, "a dog"], check=True, capture_output=True)
        with served(library) as server:
            if "search" in arguments.parts:
                time_search(server, "New words", lambda side, turn: f"a dog on a beach {side} {turn}", 10, 21)
                for page_size in (10, 24, 100):
                    time_search(server, "Repeated words", lambda *_: "a dog on a beach", page_size, 101)
            if "renditions" in arguments.parts:
                time_renditions(server)
            if "page" in arguments.parts:
                time_library_page(server)
        if "page" in arguments.parts:
            grow(library)
            with served(library) as server:
                time_library_page(server)


if __name__ == "__main__":
    main()
