"""Models as versioned JSON. This package is private: use :func:`csl.save` and :func:`csl.load`."""
