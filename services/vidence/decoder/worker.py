"""A worker process: decodes one request after another, until its parent goes."""

import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import av
import cv2

from vidence.common.errors import InvalidInput
from vidence.decoder.decode import decode
from vidence.decoder.material import stream_material
from vidence.decoder.render import render
from vidence.internal.v1.decoder_pb2 import DecodeRequest, DecodeResponse


def serve(parent: Connection) -> None:
    def send(response: DecodeResponse) -> None:
        parent.send_bytes(response.SerializeToString())

    cv2.setNumThreads(1)
    send(DecodeResponse())  # ready
    while True:
        request = DecodeRequest.FromString(parent.recv_bytes())
        try:
            if request.HasField("description"):
                from vidence.decoder.handmade.describe import describe  # slow to import

                describe(request, send)
            elif request.HasField("material"):
                stream_material(request, send)
            else:
                (render if request.HasField("rendition") else decode)(request, send)
        except InvalidInput as error:
            send(DecodeResponse(error=str(error)))
        except av.FFmpegError as error:
            send(DecodeResponse(error=f"The video cannot be decoded: {error.strerror}."))
        except OSError as error:
            send(DecodeResponse(error=f"The file cannot be read: {error.strerror}."))
        except Exception as error:  # no file, however odd, may take the worker down
            send(DecodeResponse(error=f"The video cannot be decoded: {error!r}."))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
