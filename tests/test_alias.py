"""The alias, in the real shells."""

import os
from pathlib import Path

import pytest
from support import posix_only, run, stub, tool, write

from claude_wrap.errors import UserError
from claude_wrap.host import alias

pytestmark = posix_only
SHELLS = ["bash", "zsh", "fish", "pwsh"]
THEIRS = {"fish": "alias claude='echo old'", "pwsh": "function claude { 'old' }"}


@pytest.fixture(params=SHELLS)
def shell(request, monkeypatch, tmp_path):
    program = tool(request.param)
    stub(request.param, f'exec "{program}" "$@"')
    monkeypatch.setenv("SHELL", program)
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    return request.param


def typed(shell, line):
    flags = {"bash": ["--rcfile", alias.startup_file("bash"), "-ic"], "zsh": ["-ic"]}.get(shell, ["-c"])
    return run(shell, *flags, line, start_new_session=True).stdout.strip()


def test_it_beats_an_old_alias_and_claude_works_once_the_package_is_gone(shell, tmp_path, monkeypatch):
    wrapper = write(tmp_path / "it's $a `földer’" / "claude-wrap", '#!/bin/sh\nprintf "wrapped[%s]" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setattr(alias, "_wrapper_program", lambda: str(wrapper))
    path = write(alias.startup_file(shell), THEIRS.get(shell, "alias claude='echo old'"))
    assert "your own" in alias.install(shell)
    assert typed(shell, "claude 'a b'") == "wrapped[a b]"
    path.write_text(path.read_text().split("\n", 1)[1])
    wrapper.unlink()
    assert typed(shell, "claude") == "2.1.358 (Claude Code)"


def test_the_command_names_the_file_and_is_safe_to_repeat(shell):
    first = run("claude-wrap", "--install-alias")
    path = Path(alias.startup_file(shell))
    once = path.read_bytes()
    assert str(path) in first.stdout and "already" in run("claude-wrap", "--install-alias").stdout
    assert path.read_bytes() == once and "claude-wrap 0" in typed(shell, "claude --auto-help")
    run("claude-wrap", "--uninstall-alias")
    assert not path.exists()


@pytest.mark.parametrize(
    "before", [b"", b"a\n", b"no newline", b"\xef\xbb\xbf", b"a\r\nb\r\n", b"caf\xe9\n\n"]
)
def test_undoing_leaves_the_file_and_its_link_as_they_were(before, tmp_path):
    real = write(tmp_path / "dotfiles" / "rc", before)
    os.symlink(real, link := alias.startup_file("zsh"))
    alias.install("zsh")
    assert alias.is_installed(link)
    alias.uninstall("zsh")
    assert os.path.islink(link) and real.read_bytes() == before


def test_lines_added_after_the_alias_survive():
    path = write(alias.startup_file("zsh"), "first")
    alias.install("zsh")
    path.write_text(path.read_text() + "later\n")
    alias.uninstall("zsh")
    assert path.read_text() == "first\nlater\n"


def test_bash_on_macos_uses_the_login_file_that_it_reads(home):
    assert alias.startup_file("bash", "darwin") == str(home / ".bash_profile")
    profile = write(home / ".profile", "")
    assert alias.startup_file("bash", "darwin") == str(profile)


def test_cmd_gets_a_clear_refusal(monkeypatch):
    monkeypatch.setattr("shellingham.detect_shell", lambda: ("cmd", "cmd.exe"))
    with pytest.raises(UserError, match="PowerShell"):
        alias.install()
