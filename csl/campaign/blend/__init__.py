"""Private: the default learner of a campaign, a blend of smooth curves and boosted trees."""
