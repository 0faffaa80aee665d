"""Whether a tool call has the arguments that a card names, for a check or a canned result."""

from collections.abc import Callable
from typing import Any


def arguments_match(
    wanted: Any, given: Any, same_text: Callable[[Any, str], bool] | None = None
) -> bool:
    """Whether a model's value is the one on a card.

    Args:
        wanted: The card's value. `{"one_of": [...]}` gives choices, and so does a list where the
            model gave no list. `{"contains": ...}` gives a part of a text, or an item of a list.
        given: The model's value.
        same_text: Compares the card's value with a text of the model's. Without it the match is
            exact: texts must be equal, and the call may have no other arguments.
    """

    def fits(wanted: Any, given: Any) -> bool:
        match wanted, given:
            case {"one_of": [*choices], **others}, _ if not others:
                return any(fits(choice, given) for choice in choices)
            case {"contains": part, **others}, list() if not others:
                return any(fits(part, item) for item in given)
            case {"contains": part, **others}, str() if not others:
                return str(part).casefold() in given.casefold()
            case dict(), dict():
                if not same_text and len(given) > len(wanted):
                    return False
                return all(key in given and fits(wanted[key], given[key]) for key in wanted)
            case [*items], list():
                return len(items) == len(given) and all(map(fits, items, given))
            case [*choices], _:
                return any(fits(choice, given) for choice in choices)
            case _, str() if same_text:
                return same_text(wanted, given)
        # Python holds that True is 1, and JSON does not.
        return bool(wanted == given) and isinstance(wanted, bool) == isinstance(given, bool)

    return fits(wanted, given)
