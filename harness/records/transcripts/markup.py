"""Tool-call and chat-template markup that has leaked into the text of a reply."""

import re

CALL_MARKUP = re.compile(
    r"""
    # A tag or a special token: <tool_call>, <function=clock>, <|python_tag|>
      <[|｜]? (?:tool[_▁ ]?(?:calls?|use|code)|function(?:_calls?)?|invoke|python_tag)
      \b[^>\n]{0,80}>
    | <[|｜]tool[_▁]calls?[^>\n]{0,30}>
    # The marks of Mistral, Gemma and gpt-oss
    | \[TOOL_(?:CALLS?|REQUEST)\] | ```tool_\w+ | \bto=functions\.\w+
    # JSON that names a tool, alone or before its arguments
    | \{\s* (?:"type":\s*"function",\s*(?:"function":\s*\{\s*)?)?
      "(?:name|tool|function|action|tool_name)" \s*:\s* "[\w.]+" \s*
      (?:\}|,\s*"(?:arguments|parameters|args|action_input|input)")
    | "(?:tool_calls|function_call)"\s*:
    # A ReAct step
    | ^Action:[ ]*\w+
    # A line that is only a call in Python: get_time(), [functions.clock(zone="UTC")]
    | ^[ \[`]*+ (?:print\()? (?:(?:functions|tools|default_api)\.\w++|[a-z]++_\w++)
      \([^()\n]{0,200}\) [\])` ]*+$
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_OTHER_MARKUP = re.compile(
    r"""
      </?(?:tool|function)[_a-z]{0,20}>   # </tool_response>
    | <[|｜][\w▁]{1,40}[|｜]>              # <|im_end|>
    | \[/?(?:INST|TOOL_RESULTS?)\]        # Mistral
    | <(?:start|end)_of_turn>             # Gemma
    """,
    re.VERBOSE,
)


def find_markup(text: str) -> re.Match[str] | None:
    """The first call that is written out in a text, or else the first stray template token."""
    return CALL_MARKUP.search(text) or _OTHER_MARKUP.search(text)
