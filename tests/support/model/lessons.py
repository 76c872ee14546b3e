"""The scripted model's usual answers about lessons, to which two findings are of one kind if their titles are equal."""

import re
from collections import defaultdict

from tests.support.model.replies import call


def lesson(sentence, findings, paths=(), id=None):
    return {"id": id, "sentence": sentence, "paths": list(paths), "findings": list(findings)}


def lessons(*written):
    return call("report_lessons", lessons=list(written))


def matches(asked_for=False, **covering):
    """`matches(F1=["a1b2c3d4"], F2=[])`"""
    return call(
        "report_matches", matches=[{"id": id, "lessons": ids, "askedFor": asked_for} for id, ids in covering.items()]
    )


def shown_findings(request):
    """By name, such as V1 or F1: the file and the title."""
    found = re.findall(r"^## ([VF]\d+)\b.*\n> \S+ in (.*)\n> (.*)", request.text, re.M)
    return {name: (file, title) for name, file, title in found}


def shown_lessons(request):
    """By id, of a request to apply them: the sentence, and the titles of the samples."""
    found = re.findall(r"^## (\S+)\n> (.*)\nSamples:\n((?:> .*\n)*)", request.text, re.M)
    return {id: (sentence, re.findall("> (.*)", samples)) for id, sentence, samples in found}


def is_writing(request):
    return request.body["tools"][0]["name"] == "report_lessons"


def by_title(request):
    """Writes `Don't say: TITLE` for each title, and applies a lesson to findings with the title of a sample."""
    titles = {name: title for name, (_, title) in shown_findings(request).items()}
    if is_writing(request):
        kinds = defaultdict(list)
        for name, title in titles.items():
            kinds[title].append(name)
        return lessons(*(lesson(f"Don't say: {title}", names) for title, names in kinds.items()))
    known = shown_lessons(request)
    return matches(**{name: [id for id in known if title in known[id][1]] for name, title in titles.items()})
