"""Every sentence that Keeneye posts. Text from anyone else passes through `bot.github.markdown` on its way in."""
