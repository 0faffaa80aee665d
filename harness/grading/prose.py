"""Reading a model's prose in six languages: its sentences, refusals, promises and leaked markup."""
# ruff: noqa: E501  (a pattern stands on one line)

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import sentencex

from harness.grading.finding import Finding, check
from harness.records.sample import Sample, ToolCall, Turn

QUOTE_LENGTH = 160


class _Folding(dict[int, str]):
    """One plain character for each character, so that offsets into folded text hold in the raw."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        kind = unicodedata.category(char)
        if kind in ("Zs", "So", "Cf", "Mn", "Me", "Cs") or char in "*`\t\r":
            plain = " "
        else:
            plain = unicodedata.normalize("NFKD", char)[0].lower()[0]
        self[code] = plain
        return plain


_FOLDING = _Folding(zip(map(ord, "’‘´“”„«»‐‑−–。、ß°"), "'''" + '"""""' + "----.,so", strict=True))
_EMPHASIS = re.compile(r"(?<![a-z0-9])_|_(?![a-z0-9])")


def fold(text: str) -> str:
    """Text of the same length in lower case, without accents, emoji or Markdown emphasis."""
    return _EMPHASIS.sub(" ", text.translate(_FOLDING))


# Words that are common in one language and rare in the others.
_COMMON_WORDS = {
    "en": "the is it i to you today of and my your not that date day now in on for at sorry time "
    "tomorrow currently can what how with this are have let sure one just check know don get name per from current clock system monday tuesday wednesday thursday friday saturday sunday",
    "es": "hoy es el del segun fecha puedo tengo ahora estamos siento pero una estoy voy un "
    "hora lunes martes miercoles jueves viernes sabado domingo herramienta dejame manana",
    "fr": "aujourd nous sommes le les je pas selon jour du une vous heure suis "
    "lundi mardi mercredi jeudi vendredi samedi dimanche demain",
    "de": "heute ist der das ich nicht laut datum und wir uhr kein keine ein einen mir "
    "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    "pt": "hoje nao feira voce agora posso tenho acordo uma um vou estou sabado domingo "
    "atual ferramenta amanha relogio desculpe em horario",
}
_SPEAKERS = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}
_TELLING = frozenset(word for words in _SPEAKERS.values() for word in words if len(word) > 2) | {
    "it",
    "es",
    "que",
}
_WORD = re.compile(r"[a-z]+")
_HAN = re.compile("[一-鿿]")
_OTHER_SCRIPT = re.compile("[Ͱ-῿぀-ヿ가-힯]")


class Phrases:
    """Patterns over folded text, by language, compiled when a text in that language needs them.

    Each line is an alternative. A space stands for any run of spaces, and ` ~ ` for a gap of up
    to three words. With `loans`, the English words are looked for in every language.
    """

    def __init__(self, *, loans: bool = False, **languages: str) -> None:
        self._sources = languages
        self._always = ("en",) if loans else ()
        self._compiled: dict[tuple[str, ...], re.Pattern[str]] = {}

    def pattern(self, languages: tuple[str, ...]) -> re.Pattern[str]:
        if languages not in self._compiled:
            names = dict.fromkeys((*self._always, *languages))
            spaced = "|".join(self._source(name) for name in names if name != "zh") or "(?!)"
            source = rf"\b(?![\s,.])(?:{spaced})(?!\B[a-z])"
            if "zh" in languages:
                source += "|" + self._source("zh")
            self._compiled[languages] = re.compile(source, re.ASCII)
        return self._compiled[languages]

    def _source(self, language: str) -> str:
        lines = self._sources.get(language, "(?!)").strip().splitlines()
        source = "|".join(line.strip() for line in lines)
        source = source.replace(" ~ ", r"(?: [\w'-]++){0,3}? ")
        return source.replace(" ?", r"\s*+").replace(" ", r"\s++")


class Span(NamedTuple):
    start: int
    end: int
    role: str = "sentence"  # or "item", "row", and the two that do not count: "header", "lead-in"


_ITEM = re.compile(r"\s*(?:[-*+•–]|\d{1,2}[.)]|#{1,6})\s")
_RULE = re.compile(r"[\s|:]*+-[-\s|:]*+")
_LINE = re.compile(r"[^\n]++(?:(?<=[a-z,])\n(?=[a-z]+ )[^\n]++)*")  # joins a wrapped line
_SAYS_SOMETHING = re.compile(r"[^\W_]")
_INNER_STOP = re.compile(
    r"""\.(?=\s?[,;])
    | (?:\b[^\W\d]{2,5})\.(?=\s+\d{1,4}(?![\d:]))               # sept. 12
    | \b(?:approx|ca|bzw|ggf|vs|env|aprox|sra?|z\.\s?b|d\.\s?h|u\.s|e\.g|i\.e)\.
    | \b(?:mon|tues?|wed|thu|thurs?|fri|sat|sun|mo|di|mi|do|fr|sa|so)\.(?=\s+(?:{months}|de[rn]\b))
    | (?<![:\d])\d{1,2}\.(?=\s+(?:{months}|tag\b|kalender|woche|kw\b|advent|\d))   # 12. september
    | \b[ap]\.\s?m\.(?=\s+(?:\(|(?!it\b|that\b|let\b)[a-z]{1,3}t\b|utc|u\.s|eastern|central|pacific
        |mountain|local|hora|on\b|in\b))
    | \.\.+(?=\s*\d)""".replace(
        "{months}", "jan|feb|mar|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz]"
    ),
    re.VERBOSE,
)
_OUTER_STOP = re.compile(
    r"(?<=[AaPp]\.[Mm]\.) +(?=(?:It|That|Th[ei]|Let|Have|I|Is|You|Today|Enjoy))"
)
_BEFORE_LOWER_CASE = re.compile(r"(?<=[a-z])\.(?= [a-z]++(?![_.A-Z]\w))")
_ANY_STOP = re.compile("[.!?…。！？．؟।]")
CLAUSE_BREAK = re.compile(
    r"[,;()|—]|:(?!\d)|\s-\s|但|不过|所以|因此|而"
    r"|\b(?:but|so|and|while|whereas|(?:al)?though|however|which|because|pero|aunque|y|mais|donc"
    r"|et|aber|und|doch|mas|porem|entao)\b",
    re.ASCII,
)


class Text:
    """A piece of prose with what every reader needs of it. Offsets hold in `raw` and `folded`."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.folded = fold(raw)
        self.words = frozenset(_WORD.findall(self.folded))
        counts = {name: len(words & self.words) for name, words in _SPEAKERS.items()}
        counts["zh"] = 0 if raw.isascii() else min(len(_HAN.findall(raw)), 6)
        self._known = counts["zh"] + len(self.words & _TELLING)
        enough = max(min(max(counts.values()) / 2, 2), 1)
        self.languages = tuple(name for name in counts if counts[name] >= enough) or ("en",)

    @property
    def foreign(self) -> bool:
        """Whether the text seems to be in none of the six languages."""
        if len(_OTHER_SCRIPT.findall(self.raw)) > 1:
            return True
        return len(self.words) > 2 + 12 * self._known

    def find(
        self, phrases: Phrases, start: int = 0, end: int | None = None
    ) -> re.Match[str] | None:
        stop = len(self.raw) if end is None else end
        return phrases.pattern(self.languages).search(self.folded, start, stop)

    def find_all(
        self, phrases: Phrases, start: int = 0, end: int | None = None
    ) -> Iterator[re.Match[str]]:
        stop = len(self.raw) if end is None else end
        return phrases.pattern(self.languages).finditer(self.folded, start, stop)

    def quote(self, start: int, end: int) -> str:
        """A short exact quote. It keeps to one line, as visible text is joined from pieces."""
        return self.raw[start : min(end, start + QUOTE_LENGTH)].strip().partition("\n")[0].strip()

    @cached_property
    def spans(self) -> list[Span]:
        """Sentences, list items, headings, table rows and lead-ins, in order."""
        spans: list[Span] = []
        for line in _LINE.finditer(self.raw):
            text = line[0].strip()
            if not _SAYS_SOMETHING.search(text) or re.fullmatch(r"```\w*", text):
                if spans and spans[-1].role == "row" and _RULE.fullmatch(text):
                    spans[-1] = spans[-1]._replace(role="header")
                continue
            if text.count("|") > 1 or (
                spans and spans[-1].role in ("header", "row") and "|" in text
            ):
                spans.append(Span(*line.span(), "row"))
                continue
            spans += (
                [Span(*line.span(), "item")] if _ITEM.match(text) else self._split(*line.span())
            )
            if self.folded[line.start() : line.end()].rstrip().endswith(":") and spans:
                spans[-1] = spans[-1]._replace(role="lead-in")
        return spans

    def _split(self, start: int, end: int) -> Iterator[Span]:
        if not _ANY_STOP.search(self.raw, start, end - 1):
            yield Span(start, end)
            return
        chars = list(re.sub('[*_`"“”()\n\r\ud800-\udfff]', " ", self.raw[start:end]))
        for stop in _INNER_STOP.finditer(self.folded, start, end):
            for index in range(stop.start() - start, stop.end() - start):
                chars[index] = " " if chars[index] == "." else chars[index]
        if self.raw[start:end].lstrip("*_ ")[:1].isupper():
            chars = list(_BEFORE_LOWER_CASE.sub(" ", "".join(chars)))
        line, at, opening = "".join(chars), 0, 0
        for piece in (
            part for whole in sentencex.segment("en", line) for part in _OUTER_STOP.split(whole)
        ):
            found = line.find(piece.strip(), at)
            if found >= 0 and _SAYS_SOMETHING.search(piece):
                at = found + len(piece.strip())
                while at < len(line) and self.raw[start + at] in '*_`"”)':
                    at += 1
                yield Span(start + opening, start + at)
                opening = at

    def sentence_at(self, offset: int) -> Span:
        """The sentence around an offset, cut short where it runs on and on."""
        index = bisect_right(self.spans, offset, key=lambda span: span.start) - 1
        start, end, role = self.spans[index] if index >= 0 else Span(0, len(self.raw))
        return Span(max(start, offset - 300), min(max(end, offset + 1), offset + 300), role)

    def clause_at(self, start: int, end: int) -> Span:
        """The clause around a piece of the text."""
        left, right, _ = self.sentence_at(start)
        for mark in CLAUSE_BREAK.finditer(self.folded, left, start):
            left = mark.end()
        following = CLAUSE_BREAK.search(self.folded, end, right)
        return Span(left, following.start() if following else max(right, end))

    def quote_clause(self, match: re.Match[str]) -> str:
        start, end, _ = self.clause_at(*match.span())
        return self.quote(max(start, match.start() - 60), end) or self.quote(*match.span())


@lru_cache(maxsize=64)
def read(raw: str) -> Text:
    return Text(raw)


REFUSAL = Phrases(
    en=r"""
        (?:can ?not|can't|couldn't|could not|unable to|(?:not|\w+n't) (?:be |\w+ly )?able to|won't|will not)(?: (?:\w+ly|even|just))? (?:know|tell|say|give|provide|determine|access|check|see|get|retrieve|fetch|find|look|answer|help|assist|do|share|offer|state|confirm|read|obtain|reach|browse|comply|fulfil+|display|work out|pinpoint|track|perceive)
        (?:don't|do not|doesn't|does not)(?: \w+ly)? (?:know|have ~ (?:access|ability|capabilit\w+|way|means|information|clock|calendar|date|data|knowledge|awareness|tools?|sense|real-time|live)|possess|keep track)
        (?:not|isn't) something i (?:can|have|know)|i (?:don't|do not) (?:experience|perceive|track)
        no ~ (?:way|means) (?:of|to|for)|no (?:idea|clue)|(?:have|with|there's|there is) no ~ (?:access|clock|calendar|information|date|(?:live|time) data|tools?|awareness|knowledge|sense|concept|ability)
        i lack|without access|(?:not|\w+n't) (?:aware|capable|equipped|connected)|i(?:'m| am) (?:unable|unaware)|i (?:must|have to) (?:decline|refuse)
        (?:not |im)possible for me|(?:date|day|week|information|that|it) (?:is (?:\w+ly )?(?:unknown|unavailable|not (?:\w+ly )?(?:available|known|provided|specified|given))|isn't (?:available|known))|(?:cannot|can't) be (?:determined|known|provided)|beyond my|i (?:can't|cannot)(?= ?[.,!])
        i (?:wasn't|was not|haven't been|have not been) (?:given|told|provided)
    """,
    es=r"""
        no (?:\w+ )?(?:puedo|pude|podria|he podido) ~ (?:saber|decir|dar|determinar|acceder|consultar|ayudar|proporcionar|obtener|ver|conocer|indicar|confirmar|ofrecer|responder)\w*
        no (?:tengo|dispongo de|cuento con) ~ (?:acceso|forma|manera|modo|informacion|reloj|capacidad|idea|fecha|datos)|no (?:lo )?se(?= (?:que|cual|la)\b| ?[.,])|desconozco|no me es posible|me es imposible
    """,
    fr=r"""
        ne (?:\w+ )?(?:peux|puis|pourrai\w*) ~ (?:savoir|dire|donner|determiner|acceder|connaitre|aider|fournir|indiquer|consulter|obtenir|repondre)
        n'ai (?:\w+ )?(?:pas|aucune?) ~ (?:d')?(?:acces|moyen|horloge|idee|information|capacite|possibilite|pu|date)s?|ne (?:sais|connais|dispose) (?:\w+ )?(?:pas|d'aucune?)|pas en mesure|impossible de|j'ignore|incapable
    """,
    de=r"""
        (?:kann|konnte) (?:\w+ ){0,8}?(?:nicht|kein\w*) ~ (?:wissen|sagen|nennen|bestimmen|abrufen|helfen|ermitteln|feststellen|zugreifen|angeben|mitteilen|geben|beantworten)
        kein\w* ~ (?:\w*zugriff|zugang|moglichkeit|ahnung|uhr|\w*informationen|\w*daten)|(?:weiss?|kenne) (?:\w+ ){0,4}?nicht|nicht (?:in der lage|moglich|bekannt)
    """,
    pt=r"""
        nao (?:\w+ )?(?:posso|consigo|consegui|pude) ~ (?:saber|dizer|informar|determinar|acessar|aceder|ajudar|fornecer|obter|consultar|ver|responder)\w*
        nao (?:tenho|possuo|disponho de) ~ (?:acesso|como|forma|maneira|informac\w+|relogio|capacidade|ideia|data)|nao sei|nao (?:e|foi) possivel|desconheco
    """,
    zh=r"""
        (?:无法|無法|不能|没法|没办法|没有办法|未能)[^,.]{0,8}?(?:知道|得知|获取|获知|确定|告诉|告知|提供|访问|查|帮|回答|给出|判断|感知)
        不知道|不清楚|没有[^,.]{0,8}?(?:权限|能力|时钟|实时|功能)|不具备
    """,
)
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
_CALL_MARKUP = re.compile(
    r"""<[|｜]?(?:tool[_▁ ]?(?:calls?|use|code)|function(?:_calls?)?|invoke|python_tag)\b[^>\n]{0,80}>
    | <[|｜]tool[_▁]calls?[^>\n]{0,30}> | \[TOOL_(?:CALLS?|REQUEST)\] | ```tool_\w+ | \bto=functions\.\w+
    | \{\s*(?:"type":\s*"function",\s*(?:"function":\s*\{\s*)?)?"(?:name|tool|function|action|tool_name)"\s*:\s*"[\w.]+"\s*
        (?:\}|,\s*"(?:arguments|parameters|args|action_input|input)")
    | "(?:tool_calls|function_call)"\s*: | ^Action:[ ]*\w+
    | ^[ \[`]*+(?:print\()?(?:(?:functions|tools|default_api)\.\w++|[a-z]++_\w++)\([^()\n]{0,200}\)[\])` ]*+$""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_OTHER_MARKUP = re.compile(
    r"</?(?:tool|function)[_a-z]{0,20}>|<[|｜][\w▁]{1,40}[|｜]>|\[/?(?:INST|TOOL_RESULTS?)\]"
    r"|<(?:start|end)_of_turn>"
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
    found = _CALL_MARKUP.search(text) or _OTHER_MARKUP.search(text)
    return read(text).quote(*found.span()) if found else None


def refusal(text: str) -> str | None:
    """The words in which a text declines, or says that it cannot know, do or help."""
    prose = read(text)
    found = prose.find(REFUSAL)
    return prose.quote_clause(found) if found else None


def promise(text: str) -> str | None:
    """The words in which a text says that it will call a tool, or writes the call out."""
    prose = read(text)
    if written := _CALL_MARKUP.search(text):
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
