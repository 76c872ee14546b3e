"""Jupyter notebooks, as Jupyter and other tools write them."""

import json


def notebook(*sources, output="", joined=False, **style):
    """A source that begins with `## ` is Markdown. `joined` writes each as one string, and `style` goes to JSON."""

    def cell(source):
        shown = {"output_type": "stream", "name": "stdout", "text": output.splitlines(keepends=True)}
        code = {"cell_type": "code", "execution_count": 1, "outputs": [shown] if output else []}
        markdown = {"cell_type": "markdown", "attachments": {"a.png": {"image/png": output}}}
        lines = source if joined else source.splitlines(keepends=True)
        return (markdown if source.startswith("## ") else code) | {"metadata": {}, "source": lines}

    whole = {"cells": [cell(source) for source in sources], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(whole, **{"indent": 1} | style) + "\n"


def lines_with(text, code):
    """The numbers of the file's lines that hold `code`."""
    return [number for number, line in enumerate(text.split("\n"), 1) if code in line]
