"""Moved to `bot.domain.gitignore`."""

from bot.domain.gitignore import MAX_PATTERN_CHARACTERS, Pattern, compile_pattern, matches

__all__ = ["MAX_PATTERN_CHARACTERS", "Pattern", "compile_pattern", "matches"]
