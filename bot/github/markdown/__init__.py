"""The one sanitiser for text that we post and did not write. Everything here also redacts credentials.

`prose` and `fenced` give blocks: start them on a line of their own, with a blank line on either side.
`inline` and `code` go anywhere in a line.
"""

from bot.github.markdown.clipping import clip
from bot.github.markdown.escaping import code, fenced, survives_posting
from bot.github.markdown.sanitising import inline, prose

__all__ = ["clip", "code", "fenced", "inline", "prose", "survives_posting"]
