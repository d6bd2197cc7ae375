"""Parser for a stemma in Graphviz DOT."""

import re
from collections import Counter

lazy import pygraphviz

from analysis.core.text import normalize_text
from analysis.errors import InputError
from analysis.trees.proposed.graph import ParsedGraph, ParsedNode, validate_node_count

_MAX_EDGES = 10_000

_DOT_START_PATTERN = re.compile(r'^[ \t]*+(strict\s++)?(di)?graph\b("[^"\n]*+"|[^{(]){0,300}+\{', re.I | re.M)
_DOT_TOKEN_PATTERN = re.compile(
    r"(?P<ignored>\s+|//.*|^#.*|/\*(?s:.*?)\*/)|(?P<edge_operator>->|--)|(?P<delimiter>[][{};,=:+])"
    r'|(?P<quoted>"(?:[^"\\\0]|\\[^\0])*+"|<(?:[^<>\0]|<[^<>\0]*+>)*+>)'
    r"|(?P<unquoted>-?(?:[\w.]|-\w|[^\0-\x7f\s])++)|.",
    re.MULTILINE,
)
# pygraphviz cannot look up a node whose name is empty, is HTML or begins with %.
_INVALID_NAME_PATTERN = re.compile(r'<|"(?:\\\n)*+["%]')
_DOT_KEYWORDS = ("strict", "graph", "digraph", "subgraph", "node", "edge")
_INVALID_DOT_MESSAGE = (
    "The stemma is not valid DOT. Check its braces, and put a name in quotation marks if it has a space "
    'or a sign: "01*" -> "P46".'
)


def is_dot(text: str) -> bool:
    return _DOT_START_PATTERN.search(text) is not None


def _normalize_dot(text: str) -> str:
    """Validate `text` and quote every name, because Graphviz reads 01C2 or L60-1 as two names.

    Graphviz would also ignore a second graph, and expand `{...} -> {...}` to millions of edges, so both are
    rejected here.
    """
    tokens: list[str] = []
    # For each open brace: `name_count` and `source_count` (the sources of a pending edge) before it.
    brace_stack: list[tuple[int, int]] = []
    name_count = edge_count = operand_size = source_count = 0
    for token in _DOT_TOKEN_PATTERN.finditer(text.removeprefix("\ufeff")):
        token_type, lexeme = token.lastgroup, token[0]
        if token_type == "ignored" or (lexeme == ";" and not brace_stack):
            continue
        if not brace_stack and tokens[-1:] == ["}"]:
            raise InputError("Something follows the brace that ends the stemma. Give one stemma at a time.")
        is_invalid_name = tokens[-1:] != ["="] and _INVALID_NAME_PATTERN.match(lexeme)
        if token_type is None or is_invalid_name or (lexeme == "}" and not brace_stack):
            raise InputError(_INVALID_DOT_MESSAGE, place=f"the stemma, character {token.start() + 1}")
        is_keyword = lexeme.lower() in _DOT_KEYWORDS
        tokens.append(f'"{lexeme}"' if token_type == "unquoted" and not is_keyword else lexeme)
        if token_type == "edge_operator":
            source_count = operand_size
        elif lexeme == "{":
            brace_stack.append((name_count, source_count))
            source_count = 0
        elif lexeme == "}":
            previous_name_count, source_count = brace_stack.pop()
            operand_size = name_count - previous_name_count
            edge_count, source_count = edge_count + source_count * operand_size, 0
        elif token_type != "delimiter" and not is_keyword:
            name_count, operand_size = name_count + 1, operand_size + 1 if tokens[-2:-1] == [","] else 1
            source_count *= tokens[-2:-1] in ([","], ["->"], ["--"], ["subgraph"])
            edge_count += source_count
        if edge_count > _MAX_EDGES:
            raise InputError(f"The stemma has more than {_MAX_EDGES:,} lines, which is the limit.")
    if brace_stack or tokens[-1:] != ["}"]:
        raise InputError(_INVALID_DOT_MESSAGE)
    return " ".join(tokens)


def parse_dot(text: str) -> ParsedGraph:
    try:
        graph = pygraphviz.AGraph(string=_normalize_dot(text))
    except ValueError:
        raise InputError(_INVALID_DOT_MESSAGE) from None
    validate_node_count(graph.number_of_nodes())
    index_by_name = {str(node): index for index, node in enumerate(graph.nodes())}
    edges: list[tuple[int, int]] = []
    contamination_edges: list[tuple[int, int]] = []
    for edge in graph.edges():
        style_text = f"{edge.attr.get('style')} {edge.attr.get('class')}".lower()
        if "invis" not in style_text:
            contamination_match = re.search("dashed|dotted|contamination", style_text)
            (contamination_edges if contamination_match else edges).append(
                (index_by_name[edge[0]], index_by_name[edge[1]])
            )
    # A dashed edge to a copy with no other exemplar marks uncertain descent, not contamination.
    first_endpoint = 1 if graph.is_directed() else 0
    degrees = Counter(
        node for endpoints in edges + contamination_edges for node in endpoints[first_endpoint:]
    )
    for endpoints in list(contamination_edges):
        if any(degrees[node] == 1 for node in endpoints[first_endpoint:]):
            contamination_edges.remove(endpoints)
            edges.append(endpoints)
    exemplars = {exemplar for exemplar, _ in edges}
    nodes = []
    for name, index in index_by_name.items():
        attributes = graph.get_node(name).attr
        label, node_class = attributes.get("label"), (attributes.get("class") or "").lower()
        # The label takes precedence over the node name. By convention, "*" marks an unnamed node.
        names = (
            ()
            if label == "*"
            else (normalize_text(name),)
            if label in (None, "", "\\N")
            else (normalize_text(label), normalize_text(name))
        )
        is_lost = node_class in ("hypothetical", "lost")
        nodes.append(
            ParsedNode(names, is_lost, node_class == "extant" or not (is_lost or index in exemplars))
        )
    return ParsedGraph(
        nodes, list(dict.fromkeys(edges)), list(dict.fromkeys(contamination_edges)), graph.is_directed()
    )
