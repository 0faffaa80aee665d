"""How each family of models marks its thinking, where the server leaves that in the reply.

The marks are those that vLLM, llama.cpp and Open WebUI parse. To add a family, add a row.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    """One way to mark thinking. Each mark is a pattern; the search is quick because each begins
    with a fixed character.

    Attributes:
        opens: What begins the thinking.
        closes: What ends it, with or without an opening: some templates open it in the prompt.
        closes_if_open: What ends it only after an opening, because it has other uses.
        framing: The tokens around the answer, which are dropped along with the thinking.
        first_only: The opening has other uses, so it counts only at the start of the reply.
        needs_close: The opening is plain prose, so it counts only if the closing follows.
        xml: The tag could also be an element of an XML document in the answer.
    """

    opens: tuple[str, ...]
    closes: tuple[str, ...] = ()
    closes_if_open: tuple[str, ...] = ()
    framing: tuple[str, ...] = ()
    first_only: bool = False
    needs_close: bool = False
    xml: bool = False


def _exactly(*marks: str) -> tuple[str, ...]:
    return tuple(map(re.escape, marks))


# A tag's name may have a maker's prefix or a suffix: seed:think, think:opensource, ifm|think_fast.
_THINK = r"(?:seed:|mm:|ifm\||longcat_)?(?i:think)(?:_fast|_faster|:\w{1,20})?"
_WORDS = r"(?i:thinking|thoughts?|reasoning)"
_ATTRIBUTES = r"(?: [\w-]+=\"[^\"<>\n]*\")*"

FAMILIES = {
    # DeepSeek, Qwen, GLM, Kimi K2, MiniMax, Seed, Hunyuan, ERNIE, OLMo, Step, LongCat and others
    "think tags": Family(
        opens=(f"<{_THINK}{_ATTRIBUTES}>",),
        closes=(f"</{_THINK}>",),
    ),
    # EXAONE, and any model that a prompt or a fine-tuning tells to think in tags
    "word tags": Family(
        opens=(f"<{_WORDS}{_ATTRIBUTES}>",),
        closes=(f"</{_WORDS}>",),
        xml=True,
    ),
    "reason tags": Family(
        opens=("<(?i:reason)>",),
        closes_if_open=("</(?i:reason)>",),
        first_only=True,
    ),
    "Open WebUI": Family(
        opens=(r'<details\s[^<>]*?type="reasoning"[^<>]*>(?:\s*<summary>[^<]*</summary>)?',),
        closes_if_open=("</details>",),
    ),
    "OpenThoughts": Family(
        opens=_exactly("<|begin_of_thought|>"),
        closes=_exactly("<|end_of_thought|>", "<|begin_of_solution|>"),
        framing=_exactly("<|end_of_solution|>"),
    ),
    "Mistral": Family(opens=_exactly("[THINK]"), closes=_exactly("[/THINK]")),
    "gpt-oss": Family(
        opens=_exactly("<|channel|>analysis<|message|>"),
        closes=(r"<\|channel\|>final(?: ?(?:<\|constrain\|>)?\w+)?<\|message\|>",),
        closes_if_open=_exactly("<|end|>"),
        framing=_exactly(
            "<|start|>assistant", "<|channel|>commentary<|message|>", "<|end|>", "<|return|>"
        ),
    ),
    # What is left of gpt-oss's marks when a server drops the special tokens
    "gpt-oss, bare": Family(
        opens=("analysis",),
        closes_if_open=("assistantfinal",),
        first_only=True,
        needs_close=True,
    ),
    "Gemma": Family(
        opens=_exactly("<|channel>thought"),
        closes=_exactly("<channel|>"),
        framing=_exactly("<turn|>"),
    ),
    "Kimi VL": Family(opens=("◁think▷",), closes=("◁/think▷",)),
    "Kimi K3": Family(
        opens=_exactly("<|open|>think<|sep|>"),
        closes=_exactly("<|close|>think<|sep|>", "<|open|>response<|sep|>"),
        framing=_exactly("<|close|>response<|sep|>", "<|close|>message<|sep|>", "<|end_of_msg|>"),
    ),
    "Cohere": Family(
        opens=_exactly("<|START_THINKING|>"),
        closes=_exactly("<|END_THINKING|>", "<|START_RESPONSE|>", "<|START_TEXT|>"),
        framing=_exactly("<|END_RESPONSE|>", "<|END_TEXT|>", "<|END_OF_TURN_TOKEN|>"),
    ),
    "Granite": Family(
        opens=("Here(?: is|['’]s) my thought process:",),
        closes_if_open=("Here(?: is|['’]s) my response:",),
        needs_close=True,
    ),
    "Apriel": Family(
        opens=("Here are my reasoning steps:",),
        closes=_exactly("[BEGIN FINAL RESPONSE]"),
        framing=_exactly("[END FINAL RESPONSE]", "<|end|>"),
        needs_close=True,
    ),
    "Apertus": Family(
        opens=_exactly("<|inner_prefix|>"),
        closes=_exactly("<|inner_suffix|>"),
        framing=_exactly("<|assistant_end|>"),
    ),
    "Solar": Family(
        opens=_exactly("<|think|>", "<|think:start|>"),
        closes=_exactly("<|content|>", "<|think:end|>"),
        closes_if_open=_exactly("<|end|>"),
        framing=_exactly("<|begin|>assistant", "<|end|>"),
    ),
    "PLaMo": Family(
        opens=_exactly("<|plamo:begin_think:plamo|>"),
        closes=_exactly("<|plamo:end_think:plamo|>"),
        framing=_exactly("<|plamo:tag|>"),
    ),
    "Inkling": Family(
        opens=_exactly("<|content_thinking|>"),
        closes_if_open=_exactly("<|end_message|>", "<|content_text|>"),
        framing=_exactly(
            "<|message_model|>",
            "<|content_text|>",
            "<|end_message|>",
            "<|content_model_end_sampling|>",
        ),
    ),
    "Muse": Family(
        opens=_exactly("to=self<|message|>"),
        closes=_exactly("to=user<|message|>"),
        closes_if_open=_exactly("<|eom|>"),
        framing=_exactly("<|start|>assistant", "<|message|>", "<|eom|>", "<|eot|>"),
    ),
    # What the two programs print around thinking in a terminal, from which a person may copy
    "llama-cli": Family(opens=_exactly("[Start thinking]"), closes=_exactly("[End thinking]")),
    "ollama run": Family(
        opens=_exactly("Thinking..."),
        closes=_exactly("...done thinking."),
        needs_close=True,
    ),
}

# After thinking, Hunyuan and ERNIE put the answer between tags that have lines of their own.
# The closing tag is missing where the reply was cut short.
WRAPPED_ANSWER = re.compile(r"<(?P<tag>answer|response)>\n(?P<answer>.*?)(?:</(?P=tag)>)?", re.S)
