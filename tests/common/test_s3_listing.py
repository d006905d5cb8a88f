"""S3 allows keys that SeaweedFS would tidy up, so these listings come from a server of the test's own."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from vidence.gateway.ingest.sources import Sources


class Listing(BaseHTTPRequestHandler):
    def do_GET(self):
        is_encoded = "encoding-type" in parse_qs(urlsplit(self.path).query)
        facts = "<Size>1</Size><ETag>e</ETag><LastModified>2024-01-01T00:00:00Z</LastModified>"
        keys = (quote(key) if is_encoded else key.replace("\x1b", "&#x1b;") for key in self.server.keys)
        contents = "".join(f"<Contents><Key>{key}</Key>{facts}</Contents>" for key in keys)
        self.send_response(200)
        self.end_headers()
        encoding = "<EncodingType>url</EncodingType>" * is_encoded
        self.wfile.write(f"<ListBucketResult>{encoding}{contents}</ListBucketResult>".encode())


@pytest.mark.parametrize("odd", ["home/b//c.mp4", "home/b\x1b.mp4", "home/b/../c.mp4"])
def test_one_odd_key_is_reported_and_blocks_no_other(odd):
    with HTTPServer(("127.0.0.1", 0), Listing) as server:
        server.keys = ["home/a b.mp4", odd, "home/d.mp4"]
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        root = f"s3://key:secret@bucket/home?endpoint=http://127.0.0.1:{server.server_port}&region=us-east-1"
        sources = Sources([b"s3://bucket/home"], [root], may_follow=bool)
        found = [path for path, _ in sources]
        server.shutdown()
    assert found == [b"s3://bucket/home/a b.mp4", b"s3://bucket/home/d.mp4"]
    [problem] = sources.walk.problems
    assert problem.startswith(f"s3://bucket/{odd} cannot be read")
