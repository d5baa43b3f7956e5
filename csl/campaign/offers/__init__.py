"""Several offers and a control group: what each offer adds to what a person would do anyway."""
