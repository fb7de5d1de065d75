"""Copies what a client receives, just before it does.

`python tap.py FILE COMMAND...` appends a command's stdout to FILE. `tapping(url)` does the like for HTTP.
"""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


@contextmanager
def tapping(url):
    """Yields a URL that leads to `url`, and a list that gains each connection's response bytes."""
    target, received = urlsplit(url), []

    def pump(source, sink, copy):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                copy += data
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def join(client):
        with client, socket.create_connection((target.hostname, target.port)) as server:
            received.append(copy := bytearray())
            threading.Thread(target=pump, args=(client, server, bytearray()), daemon=True).start()
            pump(server, client, copy)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=join, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}{target.path}", received
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    with open(sys.argv[1], "ab", buffering=0) as copy, subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE) as child:
        for line in child.stdout:
            copy.write(line)
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
