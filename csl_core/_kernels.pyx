"""Chooses the vector code for this processor, at run time."""

cdef extern from "_lanes.h" nogil:
    const Kernels portable_kernels "csl_portable_kernels"
    const Kernels* fastest_kernels "csl_fastest_kernels"()

cdef const Kernels* chosen = fastest_kernels()


def choose(bint portable):
    """For tests: use the portable kernels or the fastest ones. Returns the name of those now in use."""
    global chosen
    chosen = &portable_kernels if portable else fastest_kernels()
    return chosen.name.decode()


cdef const Kernels* chosen_kernels() noexcept nogil:
    return chosen
