"""Private: what the two engines take and give."""
