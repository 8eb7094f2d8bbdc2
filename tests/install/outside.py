"""Records and refuses a process's connections to other machines."""

import socketserver
import threading
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def nothing_leaves(folder):
    """Gives the variables for a process, and fails if it then turns to any host but loopback.

    Python's own sockets are watched. Compiled libraries have theirs, but obey a proxy setting.
    """
    log, proxied = folder / "hosts.log", []

    class Refuse(socketserver.StreamRequestHandler):
        def handle(self):
            proxied.append(self.rfile.readline(200))
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Refuse) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{proxy.server_address[1]}"
        proxies = {"http_proxy": address, "https_proxy": address, "no_proxy": "127.0.0.1"}
        watch = {"PYTHONPATH": str(Path(__file__).with_name("watch")), "HOSTS_LOG": str(log)}
        try:
            yield proxies | {name.upper(): value for name, value in proxies.items()} | watch
        finally:
            proxy.shutdown()
    assert not proxied, proxied
    assert (hosts := set(log.read_text(encoding="utf-8").split())) == {"127.0.0.1"}, hosts
