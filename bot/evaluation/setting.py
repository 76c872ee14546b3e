"""One way of reviewing, written as parts joined by `+`: `retrieval+effort=deep`."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from bot.domain.errors import InputError
from bot.policy.config import Effort
from bot.settings import Settings

DEFAULT = "default"


class ReviewerKind(StrEnum):
    KEENEYE = DEFAULT
    AGENT = "agent"
    BARE = "bare"
    META_REVIEW = "meta-review"  # that stage alone, on golden findings


@dataclass(frozen=True)
class EvalSetting:
    reviewer: ReviewerKind = ReviewerKind.KEENEYE
    retrieval: bool = False
    effort: Effort = Effort.STANDARD
    model: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        setting = cls()
        for part in text.split("+"):
            match part.strip().partition("="):
                case ("default", "", ""):
                    pass
                case (name, "", "") if name in list(ReviewerKind) and setting.reviewer in (ReviewerKind.KEENEYE, name):
                    setting = replace(setting, reviewer=ReviewerKind(name))
                case ("retrieval", "", ""):
                    setting = replace(setting, retrieval=True)
                case ("effort", _, effort) if effort in list(Effort):
                    setting = replace(setting, effort=Effort(effort))
                case ("model", _, model) if re.fullmatch(r"[\w.:@/-]{1,120}", model):
                    setting = replace(setting, model=model)
                case _:
                    raise InputError(
                        f"{part!r} is not a setting here. Write one of {', '.join(ReviewerKind)}, and join any of "
                        "retrieval, effort=quick|standard|deep and model=ID to it with +."
                    )
        if setting.reviewer is not ReviewerKind.KEENEYE and setting.retrieval:
            raise InputError(f"{setting.reviewer} is not the pipeline, so it has no retrieval. Compare them as two.")
        return setting

    @property
    def name(self) -> str:
        parts = {
            self.reviewer.value: self.reviewer is not ReviewerKind.KEENEYE,
            "retrieval": self.retrieval,
            f"effort={self.effort}": self.effort is not Effort.STANDARD,
            f"model={self.model}": self.model,
        }
        return "+".join(part for part, applies in parts.items() if applies) or DEFAULT

    def applied_to(self, settings: Settings) -> Settings:
        return settings.model_copy(update={"review_model": self.model or settings.review_model})
