"""What a review would send, and about what it would cost, without sending it."""

import json
from collections.abc import Callable

from bot.domain.finding import Stage
from bot.domain.report import Coverage, KnowledgeStatus, PolicyStatus, TokenCounts
from bot.domain.value import Value
from bot.llm.prompts import tools
from bot.review.batches import CHARACTERS_PER_TOKEN
from bot.review.inputs import ReviewInput
from bot.review.listing import Masks
from bot.review.prompt import prepare_batches
from bot.review.stages.find import finder_task
from bot.review.stages.preprocess import preprocess

ASSUMED_ANSWER_TOKENS = 3_000  # for each pass, thinking included


class Preview(Value):
    system: str
    change: str
    batches: tuple[str, ...]
    tasks: tuple[str, ...]
    """Each batch is sent once with each task of its `effort`, after `system` and `change`."""
    requests: int
    coverage: Coverage
    policy: PolicyStatus
    failures: tuple[str, ...]
    """Why the review would be incomplete whatever the model says."""
    knowledge: KnowledgeStatus
    tokens: TokenCounts
    dollars: float
    """For the first request of each pass. Tool calls and the checking stages come on top."""


def preview(inputs: ReviewInput, price: Callable[[TokenCounts], float]) -> Preview:
    preprocessed = preprocess(inputs)
    batches = prepare_batches(inputs, preprocessed, Masks(inputs.change, inputs.prior.pushed))
    shared = batches[0].prefix
    sent = [batch for batch in batches if batch.files]
    tasks = [[finder_task(inputs, batch.strategy, finder) for finder in batch.strategy.finders] for batch in sent]

    common = json.dumps(tools()) + shared.system + shared.change
    requests = []
    for number, batch in enumerate(sent):
        text = batch.prefix.batch
        warm = any(earlier.strategy.thinking == batch.strategy.thinking for earlier in sent[:number])
        for finder, asked in enumerate(tasks[number]):
            cached = len(common + text) if finder else len(common) if warm else 0
            fresh = len(common + text + asked) - cached
            read, written = cached // CHARACTERS_PER_TOKEN, fresh // CHARACTERS_PER_TOKEN
            requests.append(TokenCounts(cache_read=read, cache_write=written, output=ASSUMED_ANSWER_TOKENS))
            sweep = TokenCounts(
                cache_read=read + written, cache_write=ASSUMED_ANSWER_TOKENS, output=ASSUMED_ANSWER_TOKENS
            )
            requests += [sweep] * (Stage.SWEEP in batch.strategy.passes)
    return Preview(
        system=shared.system,
        change=shared.change,
        batches=tuple(batch.prefix.batch for batch in sent),
        tasks=tuple(dict.fromkeys(asked for each in tasks for asked in each)),
        requests=sum(map(len, tasks)),
        coverage=preprocessed.coverage,
        policy=preprocessed.policy,
        failures=inputs.policy.failures,
        knowledge=preprocessed.knowledge,
        tokens=sum(requests, TokenCounts()),
        dollars=round(sum(map(price, requests)), 4),
    )
