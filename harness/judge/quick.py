"""The `quick` mode: one token, and how likely the judge thought it."""

import math
import re
from collections import defaultdict
from typing import Any

from harness.backends.connection import Connection
from harness.backends.openai.reply import Reply
from harness.backends.openai.server_info import field_of
from harness.judge.model import JudgeModel
from harness.judge.question import Question
from harness.records.transcripts.thinking import split_thinking
from harness.records.worksheets.grade import Mark

SURE = 0.9  # A verdict that is less likely than this is flagged.

# Five is the most that Azure, Fireworks and some others allow.
_PROBABILITIES = {"logprobs": True, "top_logprobs": 5}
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

    def __init__(self) -> None:
        self._must_think = False

    async def ask(
        self, model: JudgeModel, connection: Connection, question: Question
    ) -> Mark | None:
        """The judge's mark, or None if it gave no verdict. Raises NoProbabilities."""
        text = f"{question.context}\n\n{question.task} {_how_to_answer(question)}"
        if not self._must_think:
            reply = await model.reply(connection, text, _PROBABILITIES | _ONE_TOKEN)
            if mark := _read(reply, question):
                return mark
        reply = await model.reply(connection, text, _PROBABILITIES)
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
    chances = _chances(token)
    verdicts: dict[str, float] = defaultdict(float)
    for text, chance in chances.items():  # "Yes" and " yes" are one verdict.
        if (word := _FIRST_WORD.match(text)) and word["word"].lower() in question.points:
            verdicts[word["word"].lower()] += chance
    # No model is wholly certain. A lone token at 100% is what a server sends when it has no
    # figure, as llama.cpp does for the tokens of a draft model.
    if not verdicts or list(chances.values()) == [1]:
        raise NoProbabilities
    verdict = max(verdicts, key=lambda label: verdicts[label])
    # What went to other words, such as "Partially", is doubt, so it is not shared out.
    probability = round(min(1, verdicts[verdict]), 4)
    points = question.points[verdict]
    # With no answer to read, the judge can only have given points for the thinking.
    rests_on_thinking = points > 0 and bool(question.sample.thinking) and not question.sample.answer
    why = f'the judge answered "{verdict}"'
    unsure = probability < SURE or rests_on_thinking
    return Mark(points, "judge", unsure, why, probability=probability)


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


def _chances(token: Any) -> dict[str, float]:
    """The probability of this token and of each rival that had any, by its text."""
    chances = {}
    for entry in [token, *field_of(token, "top_logprobs", list)]:
        logprob = entry.get("logprob") if isinstance(entry, dict) else None
        if isinstance(logprob, int | float) and not math.isnan(logprob):
            chances[field_of(entry, "token", str)] = math.exp(min(0, logprob))
    return {text: chance for text, chance in chances.items() if chance}
