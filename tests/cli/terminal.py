"""The command on a pseudo-terminal."""

import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.cli.running import COMMAND

_PATIENCE_SECONDS = 120


class Terminal:
    def __init__(self, line):
        termios, fcntl = pytest.importorskip("termios"), pytest.importorskip("fcntl")
        self.screen, self._seen = "", 0
        self._keyboard, device = os.openpty()
        self._process = subprocess.Popen(
            [*COMMAND, *line.split()],
            stdin=device,
            stdout=device,
            stderr=device,
            env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
            start_new_session=True,
            preexec_fn=lambda: (
                signal.signal(signal.SIGINT, signal.SIG_DFL),
                fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            ),
        )
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._keyboard)

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def expect(self, text):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while text not in self.screen[self._seen :]:
            assert time.monotonic() < deadline and self._read(), f"{text!r} is not in {self.screen!r}"
        self._seen = self.screen.index(text, self._seen) + len(text)

    def wait_until_idle(self):
        """Python misses a signal that comes just before it blocks on a read. No person is that quick."""
        status = Path(f"/proc/{self._process.pid}/status")
        while status.exists() and any(f"State:\t{busy}" in status.read_text() for busy in "RD"):
            time.sleep(0.01)

    def answer(self, prompt, line):
        self.expect(prompt)
        self.type(line + "\n")

    def finish(self):
        while self._read():
            pass
        return self._process.wait(_PATIENCE_SECONDS)

    def _read(self):
        with suppress(OSError):  # The terminal closes when the command ends.
            if select.select([self._keyboard], [], [], _PATIENCE_SECONDS)[0]:
                output = os.read(self._keyboard, 65536)
                self.screen += output.decode(errors="replace")
                return bool(output)
        return False
