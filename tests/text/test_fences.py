import pytest

from harness.records.fences import fence_opened_by, out_of_fence
from harness.text.fences import without_blocks


@pytest.mark.parametrize(
    ("line", "fence"),
    [("```py", "```"), ("  ~~~~ a b", "~~~~"), ("```x```", ""), ("~~~x~~~", ""), ("    ```", "")],
)
def test_what_opens_a_fence(line, fence):
    assert fence_opened_by(line) == fence


@pytest.mark.parametrize(
    ("text", "held"),
    [("````md\n```\na\n````", "```\na"), ("```\na\n```\nb\n```", None), ("```\na", None)],
)
def test_only_one_whole_fence_is_taken_off(text, held):
    assert out_of_fence(text) == held


@pytest.mark.parametrize("margin", ["", "      ", "> "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_answers_block_may_stand_in_a_list_or_a_quotation(margin, line_end):
    block = [margin + line for line in ("```sh", "ls", "```")]
    assert without_blocks(line_end.join(["Run", *block, "it"])).split() == ["Run", "it"]
