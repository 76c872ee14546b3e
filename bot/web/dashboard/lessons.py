"""Editing a lesson, switching it off or on, and declining a proposed house rule."""

from collections.abc import Callable

from pydantic import ValidationError
from starlette.responses import Response

from bot.learning.lessons import MAX_SENTENCE_CHARACTERS, Lesson
from bot.policy.values import BadValueError
from bot.store import lessons, proposals
from bot.web.dashboard.request import PageRequest, found, go_to


async def switch(request: PageRequest) -> Response:
    return await _change(request, lambda lesson: lesson.switch(off=request.sent("off") == ["yes"]))


async def edit(request: PageRequest) -> Response:
    """What is refused comes back in the form, with the reason."""
    sentence, paths = " ".join(_field(request, "sentence").split()), _field(request, "paths")
    patterns = [line for line in map(str.strip, paths.splitlines()) if line]
    try:
        return await _change(request, lambda lesson: lesson.edit(sentence, patterns))
    except ValidationError as error:
        typed = {"lesson_id": _field(request, "lesson"), "sentence": sentence, "paths": paths}
        response = request.page("edit-lesson", problems=_problems(error), **typed)
        response.status_code = 422
        return response


async def decline(request: PageRequest) -> Response:
    async with request.db.write() as tx:
        found(await proposals.decline(tx, request.id, _field(request, "rule")) or None, "proposed rule")
    return go_to(f"/repositories/{request.id}#proposals")


async def _change(request: PageRequest, how: Callable[[Lesson], Lesson]) -> Response:
    lesson_id = _field(request, "lesson")
    async with request.db.write() as tx:
        found(await lessons.change(tx, request.id, lesson_id, how) or None, "lesson")
    return go_to(f"/repositories/{request.id}#lesson-{lesson_id}")


def _field(request: PageRequest, name: str) -> str:
    return "".join(request.sent(name))


def _problems(error: ValidationError) -> list[str]:
    causes = [each.get("ctx", {}).get("error") for each in error.errors()]
    sentence = f"Say what the team does not want, in 1 to {MAX_SENTENCE_CHARACTERS} characters."
    return [str(cause) if isinstance(cause, BadValueError) else sentence for cause in causes]
