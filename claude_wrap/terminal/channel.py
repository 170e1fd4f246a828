"""The wrapper's end of `hook_client`: a socket in a private folder, or a named pipe on Windows."""

from __future__ import annotations

import os
import sys
import threading
import time
from abc import ABC, abstractmethod

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from multiprocessing.connection import Listener
    from typing import Any

MAX_REQUEST = 64 * 2**20
MAX_SOCKET_PATH = 100  # macOS allows 104 bytes, Linux 108
READ_TIMEOUT = 2.0


class Call:
    """One hook or status line call. Claude waits until it is answered."""

    def __init__(self, request: bytes, connection: Any, send: Callable[[bytes], object]) -> None:
        self.request = request
        self._connection, self._send = connection, send

    def answer(self, output: bytes = b"") -> None:
        try:
            self._send(output)
        except OSError:  # Claude has ended the hook
            pass
        finally:
            self._connection.close()

    def abandoned(self) -> bool:
        from multiprocessing.connection import wait

        return bool(wait([self._connection], 0))


class Channel(ABC):
    address: str

    def __init__(self) -> None:
        self.folder = _private_folder()

    @abstractmethod
    def _accept(self) -> Call | None:
        """The next call, or None for one that broke off."""

    def serve(self, deliver: Callable[[Call], None]) -> None:
        def loop() -> None:
            while True:
                try:
                    if call := self._accept():
                        deliver(call)
                except OSError:  # no free file descriptor, for now
                    time.sleep(0.1)

        threading.Thread(target=loop, name="channel", daemon=True).start()

    def remove(self) -> None:
        import shutil

        shutil.rmtree(self.folder, ignore_errors=True)


if sys.platform != "win32":
    import _socket

    class SocketChannel(Channel):
        def __init__(self) -> None:
            super().__init__()
            self.address = os.path.join(self.folder, "s")
            self._socket = _socket.socket(_socket.AF_UNIX)
            self._socket.bind(self.address)
            self._socket.listen(128)

        def _accept(self) -> Call | None:
            # `_socket` spares the start the import of `socket`.
            connection = _socket.socket(fileno=self._socket._accept()[0])  # type: ignore[attr-defined]
            connection.settimeout(READ_TIMEOUT)
            try:
                length = int(connection.recv(10))
                request = bytearray()
                while len(request) < length <= MAX_REQUEST and (data := connection.recv(65536)):
                    request += data
                if len(request) == length:
                    return Call(bytes(request), connection, connection.sendall)
            except (OSError, ValueError):
                pass
            connection.close()
            return None


class PipeChannel(Channel):
    """A pipe's default access list lets only its owner and administrators write to it."""

    def __init__(self) -> None:
        from multiprocessing.connection import Listener

        super().__init__()
        parent = r"\\.\pipe" if sys.platform == "win32" else self.folder
        self.address = os.path.join(parent, os.urandom(12).hex())
        self._listener: Listener = Listener(self.address, backlog=128)

    def _accept(self) -> Call | None:
        try:
            connection = self._listener.accept()
            if connection.poll(READ_TIMEOUT):
                return Call(connection.recv_bytes(MAX_REQUEST), connection, connection.send_bytes)
        except (OSError, EOFError):
            pass
        return None


def open_channel() -> Channel:
    if sys.platform == "win32":
        return PipeChannel()
    else:
        return SocketChannel()


def _private_folder() -> str:
    name = f"claude-wrap-{os.urandom(6).hex()}"
    failure = OSError("there is no temporary folder with a short enough path")
    for parent in (*map(os.environ.get, ("XDG_RUNTIME_DIR", "TMPDIR", "TEMP")), "/tmp"):
        folder = os.path.abspath(os.path.join(parent or "", name))
        if parent and (sys.platform == "win32" or len(os.fsencode(folder)) + 2 <= MAX_SOCKET_PATH):
            try:
                os.mkdir(folder, 0o700)
                return folder
            except OSError as error:
                failure = error
    raise failure
