"""With this folder on PYTHONPATH, Python notes every host that it looks up, connects or sends to,
in the file that HOSTS_LOG names, and refuses all but loopback."""

import os
import sys
from pathlib import Path

LOG = Path(os.environ["HOSTS_LOG"])
LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")


def watch(event, arguments):
    if event in LOOK_UPS:
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    with LOG.open("a", encoding="utf-8") as log:
        print(host, file=log)
    if host != "127.0.0.1":
        raise ConnectionRefusedError(f"{host} is outside.")


LOG.touch()
sys.addaudithook(watch)
