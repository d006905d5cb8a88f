"""What every service shares: settings, errors, records, the bus, the cache, blobs and RPC set-up."""

from vidence.common import macos

# The command, a server and a program that uses the client all pass here before they start gRPC or FAISS.
macos.set_safe_defaults()
