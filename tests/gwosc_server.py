"""GWOSC on loopback. Its replies have the keys and paging that the gwosc client reads."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from support import GPS

NAMES = [f"{site[0]}-{site}_GWOSC_16KHZ_R1-{GPS}-32.hdf5" for site in ("H1", "L1")]


class Gwosc(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        query, path = parse_qs(url.query), url.path.removeprefix("/api/v2/")
        server.asked.append(self.path)
        fault = server.faults.pop(0) if server.faults and path.endswith(".hdf5") else None
        if fault == "busy":
            self.send_error(503)
        elif path.endswith(".hdf5"):
            self.reply(b"<html>" if fault == "page" else server.strain, cut=fault == "cut")
        elif path in [f"event-versions/{name}" for name in ("GW190425", "GW191031", "GW230529")]:
            self.reply(json.dumps({"gps": GPS + 16.5, "run": "O4a"}).encode())
        elif path.endswith("strain-files") and "GW000" not in path:
            key, page = "download_url" if "event" in path else "hdf5_url", int(query.get("page", [0])[0])
            empty = "GW230529" in path or query["sample-rate"] != ["16"]
            results = [] if empty else [{key: f"{server.host}/files/{NAMES[page]}"}]
            following = None if page or empty else f"{server.host}{self.path}&page=1"
            self.reply(json.dumps({"num_pages": 2 - empty, "next": following, "results": results}).encode())
        else:
            self.send_error(404)

    def reply(self, body, cut=False):
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[:1000] if cut else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(strain_file):
    with ThreadingHTTPServer(("127.0.0.1", 0), Gwosc) as server:
        server.host, server.asked, server.faults = f"http://127.0.0.1:{server.server_port}", [], []
        server.strain = strain_file.read_bytes()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
