"""The comparison of two rounds that users get: its figures, words, JSON and JUnit XML."""

from typing import Any

from harness.analysis import comparison_text
from harness.analysis.junit import junit_xml
from harness.analysis.redaction import PrivateBook, unredacted
from harness.analysis.round_change import RoundChange
from harness.grading.gradebook import Gradebook


class Comparison(RoundChange):
    """Round `b` against round `a`. `RoundChange` describes the arguments and the figures."""

    def __repr__(self) -> str:
        return f"<Comparison: {self.sentence}>"

    @property
    def notes(self) -> list[str]:
        """What a reader should know of how the rounds were made comparable."""
        return comparison_text.notes(self)

    @property
    def sentence(self) -> str:
        """The verdict in one sentence."""
        return comparison_text.sentence(self)

    @property
    def advice(self) -> str:
        """What would settle an unclear verdict."""
        return comparison_text.advice(self)

    def text(self) -> str:
        """All of it, as `harness compare` prints it."""
        return comparison_text.text(self, self.advice)

    def to_json(self) -> dict[str, Any]:
        """All of it, as `harness compare --json` prints it."""
        return comparison_text.as_json(self)

    def to_junit(self) -> str:
        """A test for the suite and one for each card. Worse fails, and left out is skipped."""
        return junit_xml([self.redacted()])

    def redacted(self) -> "Comparison":
        """The same comparison, with only the text that may be shared."""
        book = PrivateBook(self._book)
        before, after = ([book.redacted(unredacted(r)) for r in side] for side in self._results)
        return Comparison(
            book, self.a, self.b, before, after, afresh=self._afresh, among=self._among
        )


def compare_rounds(book: Gradebook, a: str, b: str, *, among: int = 1) -> Comparison:
    """Compare all the cards of two stored rounds, as today's checks grade them."""
    return Comparison(book, a, b, book.results(a), book.results(b), afresh=True, among=among)
