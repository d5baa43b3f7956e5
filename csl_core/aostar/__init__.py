"""The methods of Bayer Zubek and Dietterich (2002) on an AND/OR graph: AO*, pruning, and the full sweep."""
