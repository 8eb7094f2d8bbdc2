"""Records and refuses connections to other machines. Each gives the variables for a process."""

import socketserver
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def python_watched(*expected):
    """Fails unless the hosts that Python's own sockets turned to are just those expected."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "hosts.log")
        yield {"PYTHONPATH": str(Path(__file__).with_name("watch")), "HOSTS_LOG": str(log)}
        assert (hosts := set(log.read_text(encoding="utf-8").split())) == set(expected), hosts


@contextmanager
def proxy_unused():
    """Compiled libraries have sockets of their own, but obey a proxy setting."""
    requests = []

    class Refuse(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline(200))
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Refuse) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{proxy.server_address[1]}"
        settings = {"http_proxy": address, "https_proxy": address, "no_proxy": "127.0.0.1"}
        try:
            yield settings | {name.upper(): value for name, value in settings.items()}
        finally:
            proxy.shutdown()
    assert not requests, requests
