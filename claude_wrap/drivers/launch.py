"""What a wrapped run needs before Claude starts: settings, the hook channel, and the arguments."""

from __future__ import annotations

import os

from claude_wrap import paths
from claude_wrap.claude.arguments import Arguments
from claude_wrap.claude.run_settings import WRAPPED, RunSettings
from claude_wrap.claude.settings_files import ClaudeSettings
from claude_wrap.config.layers import Settings
from claude_wrap.errors import UserError, say
from claude_wrap.terminal.channel import Channel, open_channel


class Launch:
    def __init__(
        self, claude: list[str], arguments: Arguments, flags: list[tuple[str, str, str]], debug: bool
    ) -> None:
        try:
            self.folder = os.getcwd()
        except FileNotFoundError:
            raise UserError("the current folder has been deleted. Change to another.") from None
        self.claude, self.arguments, self.debug = claude, arguments, debug
        self.settings = Settings(self.folder, flags)
        for warning in self.settings.warnings:
            say(warning)
        self._check_user_files()
        self.env = os.environ | {WRAPPED: str(os.getpid())}
        self.claude_settings = ClaudeSettings(self.folder)
        self.channel: Channel | None = None
        self.hook_words = self._add_hooks()

    def _check_user_files(self) -> None:
        """A bad file is reported now, while the user is still here."""
        if os.path.lexists(paths.user_patterns()):
            from claude_wrap.screen.patterns import load_patterns

            load_patterns()
        if self.settings.config.brake.enabled and self.settings.config.brake.prompt_file:
            from claude_wrap.host.wrap_up import template

            template(self.settings.config.brake.prompt_file)

    def _add_hooks(self) -> list[str]:
        given = self.arguments.value("--settings")
        try:
            run_settings = RunSettings(self.arguments, self.folder)
            self.claude_settings = run_settings.claude
            self.channel = open_channel()
            return run_settings.words(self.channel, self.settings.config)
        except (OSError, UserError) as error:
            say(f"running without hooks, so without the brake: {error}")
            return [] if given is None else ["--settings", given]

    def argv(self, words: list[str]) -> list[str]:
        """Our flags go first, where they cannot land behind a `--` or a subcommand."""
        return [*self.claude, *self.hook_words, *words]

    def remove_channel(self) -> None:
        if self.channel:
            self.channel.remove()

    def close(self) -> None:
        self.remove_channel()
        if self.debug:
            try:
                say(f"the debug log is {paths.debug_log()}")
            except OSError:  # the terminal has hung up
                return
