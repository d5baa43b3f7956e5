"""Private: scikit-learn's conventions, for the estimators that follow them."""
