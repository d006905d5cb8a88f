"""The HTTP/JSON API and the web app. Only this edge uses asyncio: every call runs in a thread."""
