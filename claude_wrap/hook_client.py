"""What Claude runs as a hook or status line in a wrapped run: `python -I -S hook_client.py ADDRESS`.

It hands its input to the wrapper and prints the answer. It runs often, so on POSIX it imports
only built-in modules. Whatever goes wrong, Claude goes on.

An answer is `output`, or `output NUL command`: the user's status line, to be run and shown first.
"""

import sys

if sys.platform == "win32":

    def ask(address: str, request: bytes) -> bytes:
        from multiprocessing.connection import Client

        with Client(address) as connection:
            connection.send_bytes(request)
            return connection.recv_bytes()

    def run_status_line(command: bytes, payload: bytes) -> bytes:
        import os

        sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
        from claude_wrap.claude.shell import run_on_windows

        return run_on_windows(command.decode(), payload)

else:
    import posix

    def ask(address: str, request: bytes) -> bytes:
        import _socket

        connection = _socket.socket(_socket.AF_UNIX)
        try:
            connection.connect(address)
            connection.sendall(b"%10d" % len(request) + request)
            return b"".join(iter(lambda: connection.recv(65536), b""))
        finally:
            connection.close()

    def run_status_line(command: bytes, payload: bytes) -> bytes:
        (its_input, feed), (output, its_output) = posix.pipe(), posix.pipe()
        pipes = [(posix.POSIX_SPAWN_DUP2, its_input, 0), (posix.POSIX_SPAWN_DUP2, its_output, 1)]
        posix.posix_spawn(
            "/bin/sh", [b"sh", b"-c", command], posix.environ, file_actions=pipes, setsigdef=[13]
        )
        posix.close(its_output)
        posix.write(feed, payload)  # `its_input` is open here too, so this cannot break the pipe
        posix.close(feed)
        return b"".join(iter(lambda: posix.read(output, 65536), b""))


def stack(users_rows: bytes, our_row: bytes) -> bytes:
    return b"\n".join(filter(None, (users_rows.rstrip(b"\r\n"), our_row)))


def main(address: str) -> None:
    payload = sys.stdin.buffer.read()
    try:
        output, _, command = ask(address, payload).partition(b"\0")
        if command:
            users_rows = run_status_line(command, payload)
            output = stack(users_rows, output)
            ask(address, b"\0" + users_rows)  # so that a mere refresh need not run it again
    except (OSError, EOFError):  # the wrapper has gone
        return
    sys.stdout.buffer.write(output)


if __name__ == "__main__":
    main(sys.argv[1])
