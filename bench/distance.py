"""A relay on loopback that makes a server seem far away."""

import queue
import socket
import threading
import time
from contextlib import suppress
from typing import Self

ROUND_TRIP_SECONDS = 0.020


class Distance:
    def __init__(self, server_port: int) -> None:
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._server_port))
                for sender, receiver in ((client, server), (server, client)):
                    receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                    under_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
                    threading.Thread(target=take, args=(sender, under_way), daemon=True).start()
                    threading.Thread(target=deliver, args=(under_way, receiver), daemon=True).start()


def take(sender: socket.socket, under_way: queue.SimpleQueue[tuple[float, bytes]]) -> None:
    with suppress(OSError):
        while data := sender.recv(1 << 20):
            under_way.put((time.monotonic() + ROUND_TRIP_SECONDS / 2, data))
    under_way.put((0, b""))


def deliver(under_way: queue.SimpleQueue[tuple[float, bytes]], receiver: socket.socket) -> None:
    with suppress(OSError):
        while (piece := under_way.get())[1]:
            time.sleep(max(piece[0] - time.monotonic(), 0))
            receiver.sendall(piece[1])
        receiver.shutdown(socket.SHUT_WR)
