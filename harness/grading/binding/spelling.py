"""Changing a check's text without changing its literals: joining, negating, naming a turn."""

import ast
from collections.abc import Iterator

_NEEDS_NO_TURN = ("pending", "otherwise")


def tidy(check: str) -> str:
    """A check with no double negation and only the brackets that help a reader."""
    return _spell(_tree(check), check)


def in_turn(check: str, turn: int) -> str:
    """A check whose every call looks at one turn."""
    return _spell(_tree(check), check, turn)


def calls_in(check: str) -> Iterator[tuple[str, list[tuple[str | None, object]]]]:
    """Each call's name, and every literal in its arguments, with the argument's name if given."""
    for node in ast.walk(_tree(check)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            arguments = [(None, value) for value in node.args]
            named = [(keyword.arg, keyword.value) for keyword in node.keywords]
            literals = [
                (name, part.value)
                for name, value in (*arguments, *named)
                for part in ast.walk(value)
                if isinstance(part, ast.Constant)
            ]
            yield node.func.id, literals


def _tree(check: str) -> ast.expr:
    return ast.parse(check, mode="eval").body


def _spell(node: ast.expr, source: str, turn: int | None = None) -> str:
    def part(inner: ast.expr, within: ast.AST) -> str:
        text = _spell(inner, source, turn)
        is_other_join = isinstance(inner, ast.BoolOp) and type(inner.op) is not type(within)
        return f"({text})" if is_other_join else text

    match node:
        case ast.BoolOp(operator, values):
            word = " or " if isinstance(operator, ast.Or) else " and "
            return word.join(part(value, operator) for value in values)
        case ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), operand)):
            text = _spell(operand, source, turn)
            return f"({text})" if isinstance(operand, ast.BoolOp) else text
        case ast.UnaryOp(ast.Not() as operator, operand):
            return f"not {part(operand, operator)}"
    call = ast.get_source_segment(source, node) or ""
    if turn is None or call.startswith(_NEEDS_NO_TURN):
        return call
    opening = call.removesuffix(")")
    return f"{opening}turn={turn})" if opening.endswith("(") else f"{opening}, turn={turn})"
