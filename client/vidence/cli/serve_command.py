"""`serve`."""

import logging
import signal
import sys
import threading
from typing import Annotated

import typer

from vidence.cli.options import Place
from vidence.cli.output import say
from vidence.common.runtime.logs import JsonFormatter

_LABELS = {
    "web": "Open {}",
    "grpc": "VIDENCE_SERVER={}",
    "metrics": "Metrics are at {}",
    "folders": "To add this machine's folders, open {}",
}


def serve(
    place: Place,
    service: Annotated[
        str | None, typer.Argument(help="One service of a cluster. Default: all in one.")
    ] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="For gRPC. Port 0 takes a free one.")
    ] = None,
    http: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="For the web app.")] = None,
    shard: Annotated[int, typer.Option(min=0, help="Which of VIDENCE_SHARDS this is, from 0.")] = 0,
) -> None:
    """Serve the library until stopped, all in one process or as one service of a cluster."""
    from vidence.common.settings import load_settings  # slow to import, and remote commands need neither
    from vidence.host.serve import serve as serving

    settings = load_settings(library=place.or_global().library, listen=listen, http_listen=http)
    # At a terminal, the all-in-one server shows only what a person needs to know.
    if service or not sys.stderr.isatty():
        handler = logging.StreamHandler()
        handler.setFormatter(JsonFormatter())
        logging.getLogger("vidence").handlers = [handler]
    stop = threading.Event()
    with serving(settings, service, shard) as runtime:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        for name, label in _LABELS.items():
            if address := runtime.listening.get(name):
                internal = name == "grpc" and service not in {None, "gateway"}
                scheme = "grpcs://" if name == "grpc" and settings.tls_cert else ""
                say(f"The {service} listens on {address}" if internal else label.format(scheme + address))
        sys.stdout.flush()
        stop.wait()
