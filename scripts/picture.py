"""Redraws docs/countdown.svg from the real CLI in tmux: `.venv/bin/python scripts/picture.py`."""

import io
import re
import subprocess
import time

from common import ROOT, WRAP, loopback_only
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from claude_wrap.drill.fetch import fetched
from claude_wrap.drill.pane import until
from claude_wrap.drill.sandbox import Sandbox
from claude_wrap.drill.service import call

COLUMNS = 92

if __name__ == "__main__":
    claude = fetched()
    with loopback_only(), Sandbox(claude) as sandbox:

        def tmux(*words):
            command = ["tmux", "-u", "-f", "/dev/null", "-S", sandbox.root / "tmux", *words]
            return subprocess.check_output(command, env=sandbox.env, cwd=sandbox.project, text=True)

        def last_step():
            sandbox.service.five_hour.set(100, 6150)
            return call("Write", file_path="tokens.py", content="KEYWORDS = {'if', 'else', 'while'}\n")

        sandbox.service.replies.append(last_step)
        tmux("new-session", "-d", "-x", str(COLUMNS), "-y", "40", WRAP, "--permission-mode", "acceptEdits")
        try:
            assert until(lambda: "❯" in tmux("capture-pane", "-p"), 30)
            for keys in ("port the parser to the new tokenizer, and get the tests passing", "Enter"):
                time.sleep(1)
                tmux("send-keys", keys)
            assert until(lambda: "F4 cancels" in tmux("capture-pane", "-p"), 30)
            screen, title = tmux("capture-pane", "-p", "-e"), tmux("display", "-p", "#{pane_title}")
        finally:
            tmux("kill-server")
    console = Console(record=True, width=COLUMNS, file=io.StringIO(), color_system="truecolor")
    console.print(Text.from_ansi(screen.rstrip()), no_wrap=True, crop=True)
    picture = console.export_svg(title=title.strip(), theme=MONOKAI)
    (ROOT / "docs/countdown.svg").write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL))
