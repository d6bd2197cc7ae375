"""Plain-text rendering of a tree, for terminals."""

from analysis.trees.tree import Tree


def render_tree_text(tree: Tree) -> str:
    """Render one line per node, with its siglum or, for a group, its support if available."""
    lines = []
    stack = [(0, "", "")]
    while stack:
        node, prefix, indent = stack.pop()
        children = tree.children[node]
        support = tree.format_support(node)
        caption = tree.labels[node] or support + ("%" if support and tree.support_is_share else "")
        lines.append(f"{prefix}{'┐' if children else '─'} {caption}".rstrip())
        for index, child in enumerate(reversed(children)):
            stack.append((child, indent + ("├─" if index else "└─"), indent + ("│ " if index else "  ")))
    return "\n".join(lines)
