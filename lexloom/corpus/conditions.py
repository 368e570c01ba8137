"""The syntax of a SQL condition, and the columns that it names.

No message quotes a condition, since it may name a customer.
"""

from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

Node = exp.Expr


class BadCondition(Exception):
    """The message completes a sentence about the condition."""


@lru_cache(maxsize=4096)
def parse(condition: str) -> Node:
    """Parse exactly one expression. The tree is shared, so it must not be changed."""
    try:
        found = sqlglot.Dialect().parse_into(exp.Condition, condition)
    except (SqlglotError, RecursionError) as error:
        places = error.errors if isinstance(error, ParseError) else []
        near = f" near character {places[0]['col']}" if places and places[0].get("col") else ""
    else:
        nodes = [node for node in found if node]
        if len(nodes) == 1:
            return nodes[0]
        near = ""
    # This is raised outside the handler, so that it does not carry the parser's message, which quotes the condition.
    raise BadCondition(
        f"is not one SQL condition{near}. Write one such as stars >= 4 AND lang = 'en', with text in single quotes "
        "and any column name that has a space in double quotes"
    )


def column_name(node: Node) -> str | None:
    """Give the name or the dotted path, if the node is a column."""
    if isinstance(node, exp.Column | exp.Dot):
        parts = node.parts
        if all(isinstance(part, exp.Identifier) for part in parts):
            return ".".join(part.name for part in parts)
    return None


def _columns(tree: Node) -> list[Node]:
    return [node for node in tree.dfs(prune=lambda node: bool(column_name(node))) if column_name(node)]


def columns_of(tree: Node) -> dict[str, bool]:
    """Give each column, and whether it is safe to show. In `customer = "c17"`, c17 is a value in the wrong quotes."""
    columns, compared = dict[str, bool](), dict[int, list[Node]]()
    for node in _columns(tree):
        comparison = node.find_ancestor(exp.Predicate) or node
        if id(comparison) not in compared:
            compared[id(comparison)] = _columns(comparison)
        first, *others = compared[id(comparison)]
        is_safe = node is first and not (others and node.this.args.get("quoted"))
        name = column_name(node) or ""
        columns[name] = columns.get(name, False) or is_safe
    return columns
