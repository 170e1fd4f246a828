"""One `claude -p` process. Its result is held back until it is known to be the last."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from claude_wrap.claude.print_job import is_failed_result, usage_in
from claude_wrap.errors import UserError

OUTPUT_AFTER_EXIT = 2.0  # a background task of Claude's may hold the pipe open for ever


class Attempt:
    def __init__(
        self,
        argv: list[str],
        env: dict[str, str],
        prompt: str | None,
        folder: str | None,
        streams: bool,
        tell: Callable[[object], None],
    ) -> None:
        self.started, self.status = time.time(), 0
        self.ended = self.signalled = False
        self._held: list[bytes] = []
        self._streams, self._tell = streams, tell
        self._writing = threading.Lock()
        try:
            self._process = subprocess.Popen(
                argv,
                env=env,
                cwd=folder,
                stdin=None if prompt is None else subprocess.PIPE,
                stdout=subprocess.PIPE,
                close_fds=sys.platform == "win32",  # for `--mcp-config <(...)`
                preexec_fn=_end_with_parent(),
            )
        except OSError as error:
            raise UserError(f"{argv[0]} cannot be started: {error.strerror}. Reinstall it.") from None
        threading.Thread(target=self._follow, args=(prompt,), daemon=True).start()

    @property
    def result(self) -> bytes:
        return b"".join(self._held)

    def send_signal(self, number: int) -> None:
        self.signalled = True
        if sys.platform != "win32":  # where the console has told Claude itself
            self._process.send_signal(number)

    def _follow(self, prompt: str | None) -> None:
        reader = threading.Thread(target=self._read, daemon=True)
        reader.start()
        if prompt and self._process.stdin:
            try:
                with self._process.stdin as pipe:
                    pipe.write(prompt.encode())
            except OSError:  # it has exited already, and its status says why
                pass
        self.status = self._process.wait()
        reader.join(OUTPUT_AFTER_EXIT)
        while reader.is_alive() and self._writing.locked():  # whoever reads our output is slow
            reader.join(OUTPUT_AFTER_EXIT)
        self.ended = True
        self._tell(None)

    def _read(self) -> None:
        pipe = self._process.stdout
        assert pipe
        if not self._streams:
            while data := os.read(pipe.fileno(), 2**16):
                self._held.append(data)
            return
        for line in pipe:
            if self._held:  # more follows, so that was not the end
                self.write(self._held.pop())
            if is_failed_result(line):
                self._held = [line]
            elif not self.write(line):
                pipe.close()  # Claude learns of the broken pipe as it would without us
                return
            if usage := usage_in(line):
                self._tell(usage)

    def write(self, data: bytes) -> bool:
        try:
            with self._writing:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
        except OSError:
            return False
        return True


def _end_with_parent() -> Callable[[], object] | None:
    """So that killing the wrapper does not leave Claude working. Only Linux can do this."""
    if sys.platform != "linux":
        return None
    else:
        import ctypes

        prctl, set_parent_death_signal = ctypes.CDLL(None).prctl, 1
        return lambda: prctl(set_parent_death_signal, int(signal.SIGTERM))
