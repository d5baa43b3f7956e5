"""What a policy must keep to, and the search for the cheapest one that does."""
