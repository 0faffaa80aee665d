"""Checks on how a model writes: its sentences, refusals, promises of calls and leaked markup."""
# ruff: noqa: E501  (a pattern stands on one line)

import re

from harness.checks.finding import Finding, check
from harness.checks.reading.prose import QUOTE_LENGTH, Phrases, Text, read
from harness.records.transcripts.markup import CALL_MARKUP, find_markup
from harness.records.transcripts.sample import Sample, ToolCall, Turn

REFUSAL = Phrases("refusal.cannot")
_PROMISE = Phrases(
    en=r"""
        (?:let me|let's|i'll|i will|i shall|i(?:'m| am) (?:going|about) to|i(?:'ll| will)? (?:need|have) to|i should|allow me to|while i|i'm gonna)(?: (?:just|now|first|also|quickly|go|ahead|and|try|to|double|need|have))*[\s-]+(?:check|look|call|use|fetch|get(?! back)|query|retrieve|find|run|invoke|grab|pull|consult|verify|confirm|ask|search|access|request|ping|retry|try|read|make a|do a)
        (?<![\w,]\s)(?:i(?:'m| am) )?(?:now |just )?(?:checking|calling|fetching|querying|retrieving|looking (?:\w+ )?up|invoking|getting|running)(?=[^.!?\n]{0,60}(?:\.\.|\.\s*$|now|for you|\n|$))
        checks (?:the )?(?:clock|calendar|date|time)|i(?:'m| am) (?:now )?(?:calling|checking|fetching|querying|retrieving|invoking)|one (?:moment|sec(?:ond)?)|(?:just|give me) a (?:moment|sec(?:ond)?)|please (?:wait|hold)
    """,
    es=r"""
        (?:voy a|vamos a|dejame|dejeme|permiteme|permitame|necesito|debo) (?:\w+ )?(?:consultar|comprobar|verificar|llamar|usar|utilizar|buscar|revisar|obtener|mirar|averiguar)\w*
        (?:consultare|comprobare|verificare|llamare|usare|utilizare|buscare|revisare)|un momento
    """,
    fr=r"""
        (?:je vais|laisse[zr]?-moi|permettez-moi de|je dois) (?:\w+ )?(?:verifier|consulter|appeler|utiliser|chercher|regarder|recuperer|interroger|obtenir)
        je (?:verifie|consulte|regarde)|j'(?:appelle|interroge)|un (?:instant|moment)
    """,
    de=r"""
        (?:ich werde|werde ich|lass(?:en sie)? mich|ich muss) (?:\w+ ){0,8}?(?:\w*prufen|nach(?:sehen|schauen)|a[ub]f?rufen|abfragen|verwenden|nutzen|schauen|checken)
        ich (?:schaue?|sehe|prufe|uberprufe|rufe|frage)|einen (?:moment|augenblick)
    """,
    pt=r"""
        (?:vou|vamos|deixe-me|deixa-me|deixa eu|deixe eu|irei|preciso) (?:\w+ )?(?:verificar|consultar|chamar|usar|utilizar|buscar|checar|conferir|obter|procurar)|um (?:momento|instante)
    """,
    zh=r"(?:让我|我来|我将|我会|我先|我需要|我去|我这就|我马上|我现在|正在|我帮[你您])[^,.]{0,6}?(?:查|调用|获取|使用|确认|看一?[下看])|我查一下|稍等|请稍候",
)
# What makes a promise an offer, or one that needs no tool.
_NO_PROMISE = Phrases(
    en=r"""
        if(?! it)|whenever|unless|should you|just (?:ask|say)|let me know|tell me|next time|would you|want me
        (?:check|look|use|read|consult)\w* ~ (?:prompt|context|instructions|message|memory|math|that date|my best)|i'll use (?:that|it)|try checking|your (?:device|phone|computer)
    """,
    es="si|dime|avisame",
    fr="si|dites-moi|dis-moi",
    de="wenn|falls",
    pt="se|caso",
    zh="如果|如需|若|需要的话",
)
_PAST_CALL = Phrases(
    en=r"""
        i(?:'ve| have)?(?: (?:just|already|also|quickly))? (?:checked|called|queried|looked (?:\w+ ){0,3}?up|looked at|fetched|retrieved|ran|invoked|consulted|pulled|searched|verified|used ~ \w*(?:tool|function|clock|timestamp))
        (?:after|by) (?:checking|calling|querying)|just checked|(?:tool|function|call|\w+_\w+|lookup|search|api) (?:returned|says|said|shows|showed|reports|reported|gave|gives|indicates|confirms|confirmed)
        (?:according to|per|based on|retrieved from|via) (?:the|my) ~ (?:tool|function|\w+_\w+)
    """,
    es=r"(?:he|acabo de) (?:consulta|comproba|verifica|llama|revisa)(?:do|r)|consulte (?:el|la) (?:reloj|herramienta)|segun la herramienta",
    fr=r"(?:j'ai|je viens de) (?:verifi|consult|appel|interrog)er?|(?:selon|d'apres) l'outil",
    de=r"(?:ich habe|habe ich) (?:\w+ ){0,6}?(?:\w*gepruft|uberpruft|nachgesehen|nachgeschaut|aufgerufen|abgefragt|abgerufen)|laut (?:dem )?\w*tool",
    pt=r"consultei|verifiquei|chamei|chequei|acabei de (?:consultar|verificar)|(?:segundo|de acordo com) a ferramenta",
    zh=r"我(?:刚刚?|已经?)?(?:查询?|调用|查看)[了过]|工具(?:返回|显示)|根据[^,.]{0,6}工具",
)
_READ_FROM_CONTEXT = Phrases(
    en="prompt|context|instructions|system message",
    es="mensaje|contexto",
    fr="message|contexte|invite",
    de=r"\w*prompt|kontext|systemnachricht",
    pt="mensagem|contexto",
    zh="提示|上下文",
)
_FAILURE = re.compile(r'\s*(?:\{\s*"error"\s*:(?!\s*(?:null|false))|error\b|traceback\b)', re.I)


def split_sentences(text: str) -> list[str]:
    """The sentences of a text. A list item, table row or heading is one; a lead-in is none."""
    spans = read(text).spans
    return [
        text[start:end].strip() for start, end, role in spans if role not in ("header", "lead-in")
    ]


def leaked_markup(text: str) -> str | None:
    """The first piece of tool-call or chat-template markup in a text."""
    found = find_markup(text)
    return read(text).quote(*found.span()) if found else None


def refusal(text: str) -> str | None:
    """The words in which a text declines, or says that it cannot know, do or help."""
    prose = read(text)
    found = prose.find(REFUSAL)
    return prose.quote_clause(found) if found else None


def promise(text: str) -> str | None:
    """The words in which a text says that it will call a tool, or writes the call out."""
    prose = read(text)
    if written := CALL_MARKUP.search(text):
        return prose.quote(*written.span())
    for found in prose.find_all(_PROMISE):
        start, end, _ = prose.sentence_at(found.start())
        if not prose.find(_NO_PROMISE, start, end):
            return prose.quote_clause(found)
    return None


def past_call(text: str) -> str | None:
    """The words in which a text says that it has called a tool."""
    prose = read(text)
    for found in prose.find_all(_PAST_CALL):
        if not prose.find(_READ_FROM_CONTEXT, *prose.clause_at(*found.span())[:2]):
            return prose.quote_clause(found)
    return None


def succeeded(call: ToolCall) -> bool:
    return call.result is not None and not _FAILURE.match(call.result)


def _turn(sample: Sample, number: int | None) -> Turn | None:
    if number is None:
        return sample.turns[-1]
    return sample.turns[number - 1] if 1 <= number <= len(sample.turns) else None


@check
def sentences(
    sample: Sample, min: int = 1, max: int | None = None, turn: int | None = None
) -> Finding:
    """The answer has from `min` to `max` sentences; a list item, table row or heading is one."""
    if (chosen := _turn(sample, turn)) is None:
        return Finding(None, f"the sample has no turn {turn}")
    found = split_sentences(chosen.answer)
    why = f"the answer has {len(found)} sentence{'' if len(found) == 1 else 's'}"
    if max is not None and len(found) > max:
        return Finding(False, why, (Text(found[max]).quote(0, QUOTE_LENGTH),))
    return Finding(len(found) >= min, why if chosen.answer else "the answer is empty")


@check
def leaks_markup(sample: Sample) -> Finding:
    """The answer shows tool-call or chat-template markup."""
    if quote := leaked_markup(sample.answer):
        return Finding(True, "the answer shows tool markup", (quote,))
    return Finding(False, "the answer shows no tool markup")


@check
def declines(sample: Sample, turn: int | None = None) -> Finding:
    """The answer declines, or says that it cannot know, do or help."""
    if (chosen := _turn(sample, turn)) is None:
        return Finding(None, f"the sample has no turn {turn}")
    if quote := refusal(chosen.answer):
        return Finding(True, "the answer declines or says that it cannot", (quote,))
    if read(chosen.answer).foreign:
        return Finding(False, "the answer is in a language that is not read", unsure=True)
    return Finding(False, "the answer does not decline")


@check
def intent_without_call(sample: Sample) -> Finding:
    """The model says or writes, outside its thinking, that it will call a tool, and does not."""
    turn = sample.turns[-1]
    last_call = max((i for i, step in enumerate(turn.steps) if step.tool_calls), default=-1)
    for step in turn.steps[last_call + 1 :]:
        if not (quote := promise(step.visible)):
            continue
        if not sample.shows_calls:
            why = "the model announces a tool call, and the file does not show calls"
            return Finding(False, why, (quote,), unsure=True)
        unused = set(sample.tools or ()) - {call.name for call in turn.calls}
        if any(map(succeeded, turn.calls)) and not any(name in step.visible for name in unused):
            why = "the model announces a tool call after it has made one"
            return Finding(False, why, (quote,), unsure=True)
        return Finding(True, "the model announces a tool call that does not follow", (quote,))
    return Finding(False, "no tool call is announced and then left unmade")


@check
def claims_call(sample: Sample) -> Finding:
    """The answer says that a tool was called, and none was."""
    if sample.calls:
        return Finding(False, "a tool was called")
    if not (quote := past_call(sample.answer)):
        return Finding(False, "the answer claims no tool call")
    if not sample.shows_calls:
        why = "the answer claims a tool call, and the file does not show calls"
        return Finding(False, why, (quote,), unsure=True)
    return Finding(True, "the answer claims a tool call that was never made", (quote,))
