"""`listen`."""

import time
from argparse import Namespace

from claude_wrap.drivers import listener
from claude_wrap.errors import printable


def listen(options: Namespace) -> int:
    listener.listen(options.port, lambda text: print(time.strftime("%H:%M:%S"), printable(text), flush=True))
