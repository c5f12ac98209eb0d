"""Reads the `for` loop around an `await`, and judges whether its turns need each other."""

import ast
import linecache
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ..diagnostics.source import Line

_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp
_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
_WRAPPERS = "wait_for", "shield"
_WAITS = ast.Await, ast.Yield, ast.YieldFrom


@lru_cache(maxsize=4096)
def wait_in_independent_loop(line: Line) -> str | None:
    """Say what the line awaits, if each turn of its loop could do that without the others.

    It is a "call" that the turn makes, or an "item" of the list, which may be under way already.
    """
    for loop in _loops_in(line.filename):
        if isinstance(loop, ast.For):
            targets, body = [loop.target], [node for part in loop.body for node in _walk(part)]
        else:
            assert isinstance(loop, _COMPREHENSIONS)
            targets = [each.target for each in loop.generators]
            results = [loop.key, loop.value] if isinstance(loop, ast.DictComp) else [loop.elt]
            body = [node for part in results for node in _walk(part)]
        waits = [node for node in body if isinstance(node, _WAITS) and node.value]
        here = [node for node in waits if node.lineno <= line.number <= (node.end_lineno or 0)]
        if not here:
            continue
        if _may_stop_early(body) or _is_paced(waits) or _carries_over(body):
            return None
        items = set().union(*map(_names, targets))
        if not _names(here[0]) & _made_of(items, body):
            return None  # The same call again and again is a poll, a tick or a retry.
        awaited = here[0].value
        if isinstance(awaited, ast.Call) and awaited.args and _called(awaited) in _WRAPPERS:
            awaited = awaited.args[0]
        is_item = isinstance(awaited, ast.Name) and awaited.id in items
        return "item" if is_item or isinstance(awaited, ast.Subscript | ast.Attribute) else "call"
    return None


@lru_cache(maxsize=64)
def _loops_in(filename: str) -> Sequence[ast.AST]:
    """Inner loops come before those around them."""
    try:
        tree = ast.parse("".join(linecache.getlines(filename)))
    except SyntaxError:  # A notebook's cell may have magic in it.
        return []
    return [node for node in ast.walk(tree) if isinstance(node, (ast.For, *_COMPREHENSIONS))][::-1]


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes in the order in which they run, as far as that matters: a value before its name."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(
        node, (ast.Assign, ast.AnnAssign, ast.NamedExpr, *_COMPREHENSIONS, ast.GeneratorExp)
    ):
        children.reverse()
    yield node
    if not isinstance(node, _SCOPES):
        for child in children:
            yield from _walk(child)


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _may_stop_early(body: list[ast.AST]) -> bool:
    """A search or a retry does not want its later turns to happen."""
    return any(isinstance(node, ast.Break | ast.Return | ast.While) for node in body)


def _is_paced(waits: list[ast.Await | ast.Yield | ast.YieldFrom]) -> bool:
    return any(
        isinstance(wait.value, ast.Call) and _called(wait.value) == "sleep" for wait in waits
    )


def _called(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _carries_over(body: list[ast.AST]) -> bool:
    """Whether a turn reads a variable that the turn before has set, as with a cursor."""
    read_first, written = set(), set()
    for node in body:
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store):
                written.add(node.id)
            elif node.id not in written:
                read_first.add(node.id)
    return bool(read_first & written)


def _made_of(names: set[str], body: list[ast.AST]) -> set[str]:
    """These variables, and those that the body makes of them."""
    names = set(names)
    for node in body:
        if isinstance(node, ast.Assign) and _names(node.value) & names:
            names = names.union(*map(_names, node.targets))
    return names
