"""The compiled twins of the searches in ``csl.reference``. Private: use them through ``csl.solve``."""
