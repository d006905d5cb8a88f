"""Times each feature through the command, the Python client, gRPC and HTTP, on generated libraries."""

import argparse
import base64
import http.client
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import grpc
from google.protobuf import descriptor_pool, json_format, message_factory

from bench import processes
from bench.queries import Queries, milliseconds
from bench.scale import read_into_memory
from deploy.cluster import Cluster
from tests.media import BIKES
from vidence.cli.output import print_table
from vidence.client import Client, Filter, tuning
from vidence.common.runtime.access import PUBLIC_CALLS
from vidence.common.runtime.channels import open_channel

_REPEATS = 5
_PATIENCE_SECONDS = 0.7


@dataclass(frozen=True)
class Use:
    """One use of a feature, as each interface spells it."""

    command: list[str] | None
    python: Callable[[Client], object] | None
    method: str  # empty if the client does the work
    request: dict


def uses(queries: Queries, scratch: Path) -> dict[str, Use]:
    """With new words and videos each time, so that no answer is cached."""
    text, then, video, at = queries.text(), queries.text(), queries.video(), time.time() % 7
    like, few, real = {"like": [{"video": video}]}, {"thousandth": "7"}, {"kind": "real"}
    cuts = [{"video": "real", "start_seconds": at + it, "end_seconds": at + it + 1} for it in (0, 2)]
    spans = ["{video}@{start_seconds:.2f}-{end_seconds:.2f}".format(**it) for it in cuts]
    folder = str(BIKES.parent)

    def search(flags: list[str], options: dict, request: dict | None = None, words: str = text) -> Use:
        request = {"text": words, **(request or options)}
        return Use(["search", words, *flags], lambda it: it.search(words, **options), "Search", request)

    def by_example(method: str) -> Use:
        options = {"like": [video], "method": method}
        return search(["--like", video, "--method", method], options, options | like, words="")

    return {
        "search by words": search([], {}),
        "  100 hits": search(["--limit=100"], {"limit": 100}, {"page_size": 100}),
        "  filtered": search(
            ["--tag=tenth=0"], {"where": Filter(tags={"tenth": "0"})}, {"filter": {"tags": {"tenth": "0"}}}
        ),
        "  since a date": search(
            ["--after=3650d"], {"where": Filter(recorded_after="3650d")}, {"filter": {"after": "3650d"}}
        ),
        "  grouping copies": search(["--group-copies"], {"group_copies": True}),
        "  best frame": search(["--method=best-frame"], {"method": "best-frame"}),
        "  in order": search(["--then", then], {"then": [then]}, {"then": [{"text": then}]}),
        "  mrf": search(["--method=mrf"], {"method": "mrf"}),
        "search by example": by_example("auto"),
        "  svm": by_example("svm"),
        "saved event": search(["--event=saved"], {"event": "saved"}, words=""),
        "moments": Use(
            ["moments", text], lambda it: it.moments(text), "FindMoments", {"search": {"text": text}}
        ),
        "second look": Use(
            ["search", text, "--tag=kind=real", "--look-closer"],
            lambda it: list(it.look_closer(text, where=Filter(tags=real))),
            "LookCloser",
            {"search": {"text": text, "filter": {"tags": real}}},
        ),
        "judge": Use(
            ["events", "judge", "judged", "--like", video],
            lambda it: it.judge("judged", like=[video]),
            "JudgeEvent",
            {"name": "judged", **like},
        ),
        "matches": Use(["events", "matches"], lambda it: list(it.matches()), "ListMatches", {}),
        "start a quiz": Use(None, None, "StartRound", {"event": "saved"}),
        "list a thousandth": Use(
            ["list", "--tag=thousandth=7"],
            lambda it: list(it.videos(Filter(tags=few))),
            "ListVideos",
            {"filter": {"tags": few}, "page_size": 1000},
        ),
        "show": Use(
            ["show", video],
            lambda it: it.microshots(video),
            "GetVideo",
            {"video": video, "with_microshots": True},
        ),
        "status": Use(["status"], lambda it: it.status(), "GetStatus", {}),
        "thumbnail": Use(None, None, "GetThumbnail", {"video": "real", "seconds": at}),
        "two-second clip": Use(
            ["clip", f"real@{at:.2f}-{at + 2:.2f}", "--out", str(scratch / f"{at}.mp4")],
            lambda it: it.clip("real", at, at + 2, scratch / f"{at}.mp4"),
            "GetClip",
            {"video": "real", "start_seconds": at, "end_seconds": at + 2},
        ),
        "reel of two seconds": Use(
            ["clip", *spans, "--out", str(scratch / f"{at}.mp4")],
            lambda it: it.reel(spans, scratch / f"{at}.mp4"),
            "GetReel",
            {"spans": cuts},
        ),
        "timeline": Use(
            ["timeline", *spans, "--out", str(scratch / f"{at}.xml")],
            lambda it: it.timeline(spans, scratch / f"{at}.xml"),
            "GetTimeline",
            {"spans": cuts, "format": "TIMELINE_FORMAT_XML"},
        ),
        "copies of a video": Use(
            ["duplicates", video], lambda it: it.duplicates(video), "FindCopies", {"of": {"video": video}}
        ),
        "copies in a thousandth": Use(
            ["duplicates", "--tag=thousandth=7"],
            lambda it: it.duplicates(where=Filter(tags=few)),
            "FindCopies",
            {"filter": {"tags": few}},
        ),
        "export a thousandth": Use(
            ["export", str(scratch / f"{at}.npz"), "--tag=thousandth=7"],
            lambda it: it.features(where=Filter(tags=few)),
            "ExportFeatures",
            {"selection": {"filter": {"tags": few}}},
        ),
        "embed a text": Use(None, lambda it: it.embed_text(text), "EmbedText", {"text": text}),
        "list labels": Use(None, lambda it: it.labels("saved"), "ListLabels", {"event": "saved"}),
        "evaluate a thousandth": Use(
            ["eval", "--event=saved", "--tag=thousandth=7"],
            lambda it: tuning.evaluate(it, *tuning.event_task(it, ["saved"]), where=Filter(tags=few)),
            "",
            {},
        ),
        "scan, excluding": Use(
            ["index", folder, "--exclude=*.mp4"],
            lambda it: it.index(folder, exclude="*.mp4"),
            "RegisterFiles",
            {"paths": [base64.b64encode(folder.encode()).decode()], "exclude": ["*.mp4"]},
        ),
        "correct a date": Use(
            ["date", video, "--shift=1h"],
            lambda it: it.set_date(video, shift_seconds=3600),
            "DateVideos",
            {"selection": {"videos": [video]}, "shift_seconds": 3600},
        ),
        "tag": Use(
            ["tag", video, f"seen={at}"],
            lambda it: it.tag(video, tags={"seen": str(at)}),
            "TagVideos",
            {"selection": {"videos": [video]}, "set_tags": {"seen": str(at)}},
        ),
    }


def over_grpc(channel: grpc.Channel, use: Use) -> None:
    path = next(path for path in PUBLIC_CALLS if path.endswith(f"/{use.method}"))
    method = descriptor_pool.Default().FindMethodByName(path[1:].replace("/", "."))
    request, response = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
    list(
        channel.unary_stream(path, request.SerializeToString, response.FromString)(
            json_format.ParseDict(use.request, request())
        )
    )


def over_http(connection: http.client.HTTPConnection, use: Use) -> None:
    connection.request("POST", f"/api/v1/{use.method}", json.dumps(use.request).encode())
    response = connection.getresponse()
    if (body := response.read()).startswith(b'{"error"'):
        raise RuntimeError(body)


def measure(library: Path, scratch: Path, only: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each feature's median milliseconds through each interface."""
    read_into_memory(library.glob("indexes/ranker-0/*"))
    with (
        Cluster(
            scratch, {"VIDENCE_LIBRARY": str(library), "VIDENCE_SOURCE_ROOTS": str(BIKES.parent)}
        ) as cluster,
        Client(server=cluster.server) as client,
        open_channel(cluster.server) as channel,
    ):
        queries, web = (
            Queries(client.status().searchable),
            http.client.HTTPConnection(cluster.web_addresses[0]),
        )
        client.upload(BIKES, video_id="real", tags={"kind": "real"}, wait=True)
        for name in ("saved", "judged"):
            client.save_event(name, queries.text(), like=[queries.video()], replace=True)
        labelled = client.videos(Filter(tags={"thousandth": "7"}))
        rows = (f"{it.video_id},{number % 2}\n" for number, it in enumerate(labelled))
        (scratch / "labels.csv").write_text("video,label\n" + "".join(rows))
        client.import_labels("saved", scratch / "labels.csv")

        def command(use: Use) -> None:
            subprocess.run(
                [processes.VIDENCE, "--server", cluster.server, *use.command], capture_output=True, check=True
            )

        def median(name: str, interface: Callable[[Use], object]) -> str:
            times: list[float] = []
            while len(times) < _REPEATS and sum(times) < 1000 * _PATIENCE_SECONDS:
                use = uses(queries, scratch)[name]
                times += milliseconds(lambda use=use: interface(use), 1)
            return f"{statistics.median(times):,.0f}"

        for name, use in uses(queries, scratch).items():
            if not name.strip().startswith(only):
                continue
            if use.method:
                over_grpc(channel, use)  # loads what the feature needs
            web.close()  # the server drops a connection that idles
            interfaces = [
                use.method and (lambda use: over_http(web, use)),
                use.method and (lambda use: over_grpc(channel, use)),
                use.python and (lambda use: use.python(client)),
                use.command and command,
            ]
            yield name, " / ".join(median(name, interface) if interface else "–" for interface in interfaces)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "libraries", type=Path, nargs="+", help="made by bench.generate, and changed a little"
    )
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of the names of some features")
    arguments = parser.parse_args()
    libraries, columns = arguments.libraries, []
    for library in libraries:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(dict(measure(library.absolute(), Path(scratch), tuple(arguments.only))))
    header = ("ms: HTTP / gRPC / Python / command", *(library.name for library in libraries))
    print_table([header, *((name, *(column[name] for column in columns)) for name in columns[0])])


if __name__ == "__main__":
    main()
