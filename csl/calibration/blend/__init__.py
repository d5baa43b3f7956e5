"""Private: the default learner of probabilities and amounts, a blend of smooth curves and boosted trees."""
