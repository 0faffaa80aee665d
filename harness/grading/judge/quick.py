"""The `quick` mode: one token, and how likely the judge thought it."""

import math
import re
from collections import defaultdict
from typing import Any

from harness.backends.connection import Connection
from harness.backends.openai.reply import Reply
from harness.backends.openai.survey import field_of
from harness.grading.judge.model import JudgeModel
from harness.grading.judge.question import Question
from harness.records.transcripts.thinking import split_thinking
from harness.records.worksheets.grade import Mark

SURE = 0.9  # A verdict that is less likely than this is flagged.
# Where the verdicts together are less likely than this, the judge wanted to say something else.
LEAST_ON_OFFER = 0.5

_PROBABILITIES = {"logprobs": True, "top_logprobs": 10}
_ONE_TOKEN = {
    "max_tokens": 1,
    # The two ways to turn thinking off: llama.cpp's and vLLM's, and Ollama's and OpenAI's.
    "chat_template_kwargs": {"enable_thinking": False},
    "reasoning_effort": "none",
}
# The word that opens a reply, after any Markdown or quotation mark. "2.5" is one word.
_FIRST_WORD = re.compile(r"[\W_]*(?P<word>[^\W_]+(?:\.\d+)?)")


class NoProbabilities(Exception):
    """The server does not say how likely its tokens were."""


def fits_one_token(question: Question) -> bool:
    """Whether each verdict is a token. Many models write "10" as two, and "2.5" as three."""
    return all(label.isalpha() or len(label) == 1 for label in question.points)


class QuickJudge:
    """Asks for one token. A model that will think first is let think, and read after that."""

    def __init__(self, model: JudgeModel) -> None:
        self._model = model
        self._must_think = False

    async def ask(self, connection: Connection, question: Question) -> Mark | None:
        """The judge's mark, or None if it gave no verdict. Raises NoProbabilities."""
        text = f"{question.context}\n\n{question.task} {_how_to_answer(question)}"
        if not self._must_think:
            reply = await self._model.reply(connection, text, _PROBABILITIES | _ONE_TOKEN)
            if mark := _read(reply, question):
                return mark
        reply = await self._model.reply(connection, text, _PROBABILITIES)
        if reply.reasoning or split_thinking(reply.content)[0]:
            self._must_think = True
        if not reply.logprobs and not reply.is_empty:
            raise NoProbabilities
        return _read(reply, question)


def _how_to_answer(question: Question) -> str:
    if question.is_yes_or_no:
        return "Answer with one word: Yes or No."
    if question.line.is_range:
        return "Answer with the number alone."
    return "Answer with its number alone, or with None."


def _read(reply: Reply, question: Question) -> Mark | None:
    answer = split_thinking(reply.content)[1].strip()
    opening = _FIRST_WORD.match(answer)
    if not opening or opening["word"].lower() not in question.points:
        return None
    token = _token_at(reply.logprobs, answer[opening.start("word") :])
    chances = _chances(token, question)
    if not chances:
        raise NoProbabilities
    verdict = max(chances, key=lambda label: chances[label])
    on_offer = sum(chances.values())
    # A verdict is weighed against the others. If the server showed none, it stands as it is.
    probability = round(min(1, chances[verdict] / (on_offer if len(chances) > 1 else 1)), 4)
    unsure = probability < SURE or on_offer < LEAST_ON_OFFER
    why = f'the judge answered "{verdict}"'
    return Mark(question.points[verdict], "judge", unsure, why, probability=probability)


def _token_at(tokens: list[Any], ending: str) -> Any:
    """The entry for the token in which the reply's `ending` begins. Thinking may come before."""
    texts = [field_of(token, "token", str) for token in tokens]
    whole = "".join(texts)
    # A character that two tokens share is garbled in both, so only a plain start is looked for.
    plain_start = re.split(r"[^ -~]", ending)[0]
    place = whole.rfind(ending if ending in whole else plain_start)
    if place < 0:
        return None
    for token, text in zip(tokens, texts, strict=True):
        place -= len(text)
        if place < 0:
            return token
    return None


def _chances(token: Any, question: Question) -> dict[str, float]:
    """Each verdict's probability at this token, over its spellings, such as "Yes" and " yes"."""
    rivals = field_of(token, "top_logprobs", list)
    if field_of(token, "token", str) not in [field_of(rival, "token", str) for rival in rivals]:
        rivals = [token, *rivals]
    chances: dict[str, float] = defaultdict(float)
    for rival in rivals:
        opening = _FIRST_WORD.match(field_of(rival, "token", str))
        if opening and (label := opening["word"].lower()) in question.points:
            logprob = rival.get("logprob")
            if isinstance(logprob, int | float) and not math.isnan(logprob):
                chances[label] += math.exp(min(0, logprob))
    return {label: chance for label, chance in chances.items() if chance}
