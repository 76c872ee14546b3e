import re
from pathlib import Path

from bot.changes import content, diff, patch_apply, snapshot
from bot.ci import boundary, workflows
from bot.cli import input_files
from bot.domain import events, gitignore
from bot.github import webhooks
from bot.github.markdown import sanitising
from bot.policy import config_file, yaml_reader
from bot.policy.instructions import discovery, parsing, selection
from bot.structure import generated
from bot.web import access, api, api_schema, webhook

UNITS = {"": 1, "kB": 10**3, "MB": 10**6, "MiB": 2**20}
LIMITS = {
    "A webhook's body": [webhook.MAX_BODY_BYTES],
    "An API request's body": [api_schema.MAX_BATCH_BYTES],
    "JSON values in that body": [api_schema.MAX_BATCH_VALUES],
    "Events in a batch": [events.MAX_BATCH_EVENTS],
    "Requests with one team's keys": [api.RATE_BURST, api.REQUESTS_PER_SECOND],
    "Wrong tokens from one address": [access.MAX_ATTEMPTS, access.WINDOW_SECONDS],
    "A comment that is read for a command": [webhooks.MAX_COMMENT_CHARS],
    "A commit's tree": [snapshot.MAX_TREE_FILES, snapshot.MAX_TREE_BYTES],
    "Files in a change": [diff.MAX_CHANGE_FILES],
    "A change's diff": [diff.MAX_CHANGE_BYTES, diff.MAX_CHANGE_LINES],
    "One file": [content.MAX_FILE_BYTES],
    "One notebook": [content.MAX_NOTEBOOK_BYTES, content.MAX_FILE_BYTES],
    "Notebooks and files that are not UTF-8, in one search": [snapshot.MAX_CONVERTED_BYTES],
    "One file's diff": [diff.MAX_PATCH_BYTES, diff.MAX_PATCH_LINES],
    "One line of a diff": [diff.MAX_LINE_BYTES],
    "The files of a `--diff` that fits no checkout": [patch_apply.MAX_PARTIAL_FILE_LINES],
    "`keeneye.yaml`": [config_file.MAX_CONFIG_BYTES],
    "An exemplar or knowledge file": [yaml_reader.MAX_BYTES],
    "YAML in those files": [yaml_reader.MAX_VALUES, yaml_reader.MAX_DEPTH],
    "A gitignore pattern": [gitignore.MAX_PATTERN_CHARACTERS],
    "Linguist rules in one `.gitattributes`": [generated.MAX_ATTRIBUTE_RULES],
    "Instruction files, together": [selection.MAX_CHARACTERS, discovery.MAX_BYTES_READ, discovery.MAX_FILES],
    "What they import": [selection.MAX_IMPORTED_CHARACTERS, selection.MAX_IMPORTS, selection.MAX_IMPORT_DEPTH],
    "What they link to": [selection.MAX_LINKED_CHARACTERS, selection.MAX_LINKS],
    "An imported or linked file": [discovery.MAX_REFERENCED_BYTES],
    "A rule's front matter": [parsing.MAX_FRONT_MATTER_CHARACTERS, parsing.MAX_GLOBS, discovery.MAX_TOTAL_GLOBS],
    "A workflow, script or tool's configuration": [workflows.MAX_FILE_BYTES],
    "Workflows, and the YAML in each with aliases expanded": [
        workflows.MAX_WORKFLOWS,
        workflows.MAX_VALUES,
        workflows.MAX_DEPTH,
    ],
    "Working out what CI covers": [boundary.MAX_FILES, workflows.MAX_FILE_BYTES, workflows.MAX_SECONDS],
    "Checks shown to the model": [boundary.MAX_CHECKS, boundary.MAX_CHECK_CHARACTERS, boundary.MAX_CHARACTERS],
    "A SARIF log or an export": [input_files.MAX_BYTES, input_files.MAX_VALUES, input_files.MAX_DOCUMENTS],
    "Table cells in one text from the model": [sanitising.MAX_TABLE_CELLS],
}


def test_the_page_states_the_limits_that_the_code_keeps():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    tables = re.findall(r"\| What \| Limit \| Past it \|\n.*\n((?:\|.*\n)+)", page)
    rows = (line.removeprefix("| ").split(" | ") for table in tables for line in table.splitlines())
    assert {what: figures_in(limit) for what, limit, _ in rows} == LIMITS


def figures_in(text):
    found = re.findall(r"(\d+(?:,\d{3})*)(?: (kB|MB|MiB))?", text)
    return [int(number.replace(",", "")) * UNITS[unit] for number, unit in found]
