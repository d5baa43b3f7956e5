"""The bottom-up sweep of the whole graph (Bayer Zubek and Dietterich, 2002, section 3)."""

from csl.reference.graph import Graph, OrNode, back_up


def sweep(graph: Graph, node: OrNode) -> None:
    """Value a state once all the states below it have their values: one pass of value iteration."""
    for action in node.actions:
        if not action.children:
            graph.expand(action)
            for child in action.children.values():
                sweep(graph, child)
    back_up(node)
