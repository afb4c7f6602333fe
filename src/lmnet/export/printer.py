"""Python functions of numbers and flat arrays, printed as C99 or JavaScript.

They may hold assignments, `for` over a `range`, `while`, `if`, `return`, arithmetic and calls. A
variable has the type of its first value, and lives to the end of the block that first assigns it.
"""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

# The operators in C, from those that bind least to those that bind most.
_LEVELS: list[dict[type, str]] = [
    {ast.Or: "||", ast.And: "&&"},
    {ast.BitAnd: "&"},
    {ast.Eq: "==", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    {ast.LShift: "<<", ast.RShift: ">>"},
    {ast.Add: "+", ast.Sub: "-"},
    {ast.Mult: "*", ast.Div: "/", ast.Mod: "%"},
]
_OPERATORS = {op: (text, k) for k, level in enumerate(_LEVELS, 1) for op, text in level.items()}
_UNARY, _ATOM = 7, 8
_NUMBERS = ["int ", "long ", "real "]  # from the narrowest
_PLAIN_TYPES = {int: "int ", float: "real ", None: "void "}


class _Code(NamedTuple):
    """An expression, with its type in C."""

    text: str
    kind: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def c_type(annotation: Any) -> str:
    """The name in C of a parameter's type."""
    return _PLAIN_TYPES.get(annotation) or annotation.__metadata__[0]


class Printer(NamedTuple):
    """The printer of one function. `suffix` marks C's numbers and functions of float32."""

    function: Any
    is_c: bool
    suffix: str

    def source(self) -> str:
        """The whole function, with its docstring as a comment."""
        node: Any = ast.parse(textwrap.dedent(inspect.getsource(self.function))).body[0]
        name, annotations = self.function.__name__, inspect.get_annotations(self.function)
        kinds = {x.arg: c_type(annotations.get(x.arg, float)) for x in node.args.args}
        head = f"function {name}({', '.join(kinds)}) {{"
        if self.is_c:
            listed = ", ".join(kind + parameter for parameter, kind in kinds.items())
            head = f"static {c_type(annotations.get('return', float))}{name}({listed})\n{{"
        comment = [f"/* {text} */"] if (text := ast.get_docstring(node)) else []
        return "\n".join([*comment, head, *self._block(node.body[len(comment) :], kinds), "}\n"])

    def _block(self, statements: list[ast.stmt], kinds: dict[str, str]) -> list[str]:
        kinds = dict(kinds)
        return [f"    {line}" for node in statements for line in self._statement(node, kinds)]

    def _statement(self, node: ast.stmt, kinds: dict[str, str]) -> Iterator[str]:
        def text(part: ast.expr) -> str:
            return self._expression(part, kinds).text

        def declared(name: str, kind: str) -> str:
            kinds[name] = kind
            return (kind if self.is_c else "let ") + name

        def nested(head: str, body: list[ast.stmt]) -> list[str]:
            lines = self._block(body, kinds)
            return [head, *lines] if len(lines) == 1 else [f"{head} {{", *lines, "}"]

        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(attr="empty"), [size, _])):
                yield declared(name, "int ") + (f"[{text(size)}];" if self.is_c else " = [];")
            case ast.Assign([ast.Name(name)], value) if name not in kinds:
                yield f"{declared(name, self._expression(value, kinds).kind)} = {text(value)};"
            case ast.AnnAssign(ast.Name(name), ast.Name(kind), ast.expr() as value):
                yield f"{declared(name, c_type(self.function.__globals__[kind]))} = {text(value)};"
            case ast.Assign([target], value):
                yield f"{text(target)} = {text(value)};"
            case ast.AugAssign(target, operator, value):
                yield f"{text(target)} {_OPERATORS[type(operator)][0]}= {text(value)};"
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), limits), body):
                ends = [self._expression(limit, kinds).within(5) for limit in limits]
                first, end, *stride = ["0", *ends] if len(ends) == 1 else ends
                test, move = {(): ("<", "++"), ("-1",): (">", "--")}[tuple(stride)]
                start = f"{declared(name, 'int ')} = {first}"
                yield from nested(f"for ({start}; {name} {test} {end}; {name}{move})", body)
            case ast.While(condition, body):
                yield from nested(f"while ({text(condition)})", body)
            case ast.If(condition, body, otherwise):
                yield from nested(f"if ({text(condition)})", body)
                yield from nested("else", otherwise) if otherwise else ()
            case ast.Return(ast.expr() as value):
                yield f"return {text(value)};"
            case _:
                raise ValueError(f"'{ast.unparse(node)}' cannot be printed as C")

    def _expression(self, node: ast.expr, kinds: dict[str, str]) -> _Code:
        def codes(*parts: ast.expr) -> list[_Code]:
            return [self._expression(part, kinds) for part in parts]

        def widest(*parts: _Code) -> str:
            return max((part.kind for part in parts), key=_NUMBERS.index)

        match node:
            case ast.Constant(float(value)):
                return _Code(f"{value!r}{self.suffix}", "real ", _UNARY)
            case ast.Constant(int(value)):
                return _Code(str(value), "int ")
            case ast.Name(name) if name in kinds:
                return _Code(name, kinds[name])
            case ast.Name(name):
                return codes(ast.Constant(self.function.__globals__[name]))[0]
            case ast.Subscript(ast.Name(name), index):
                kind = "real " if "real" in kinds[name] else "int "
                return _Code(f"{name}[{codes(index)[0].text}]", kind)
            case ast.UnaryOp(ast.USub() | ast.Not() as sign, operand):
                (x,), symbol = codes(operand), "-" if isinstance(sign, ast.USub) else "!"
                return _Code(symbol + x.within(_UNARY), x.kind, _UNARY)
            case ast.IfExp(condition, body, otherwise):
                test, yes, no = codes(condition, body, otherwise)
                return _Code(f"{test.within(1)} ? {yes.within(1)} : {no.text}", widest(yes, no), 0)
            case ast.BoolOp(logic, parts):
                symbol = f" {_OPERATORS[type(logic)][0]} "
                return _Code(symbol.join(x.within(2) for x in codes(*parts)), "int ", 1)
            case ast.BinOp(first, op, last) | ast.Compare(first, [op], [last]) if (
                type(op) in _OPERATORS
            ):
                (left, right), (symbol, binding) = codes(first, last), _OPERATORS[type(op)]
                if symbol == "/" and widest(left, right) != "real ":
                    (left,) = codes(ast.Call(ast.Name("float"), [first], []))
                least = _UNARY if symbol in ("<<", ">>") else binding  # compilers warn otherwise
                text = f"{left.within(least)} {symbol} {right.within(least + 1)}"
                return _Code(text, "int " if binding == 3 else widest(left, right), binding)
            case ast.Call(ast.Name("int" | "float" as name), [operand]):
                kind, in_script = ("int ", "Math.trunc") if name == "int" else ("real ", "")
                cast = f"({kind.strip()})" if self.is_c else in_script
                return _Code(f"{cast}({codes(operand)[0].text})", kind, _UNARY)
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), operands):
                listed = ", ".join(x.text for x in codes(*operands))
                return _Code(f"{self._callee(name)}({listed})", "real ")
        raise ValueError(f"'{ast.unparse(node)}' cannot be printed as C")

    def _callee(self, name: str) -> str:
        if inspect.isfunction(function := self.function.__globals__.get(name)):
            return function.__name__
        name = name.replace("arc", "a")
        return name.replace("abs", "fabs") + self.suffix if self.is_c else f"Math.{name}"
