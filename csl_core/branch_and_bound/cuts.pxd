cimport cython
from libc.stdint cimport uint8_t

from csl_core.task cimport Task
from csl_core.types cimport Cost, Index, Word


cdef enum Kind:
    EVERYTHING
    BINARY                 # Inside is the first of two answers.
    ANSWER                 # Inside is one of many answers. A column's cuts together are one question.
    AT_MOST                # Blanks are outside.
    AT_MOST_OR_BLANK


cdef struct Fact:          # What an outcome says about a column, as a change to one word of a key.
    Word field             # These bits rise
    Word value             # to at least this,
    Word flag              # and this one is set.


cdef struct Cut:
    Index column
    Index test
    Index rank             # Or the answer.
    Index word             # Of the key, where the column's facts are.
    uint8_t kind
    uint8_t opens          # Its question may be worth asking only to open a panel.
    uint8_t reusable       # Its test may have another question to answer.
    uint8_t reprices       # Asking it can change what a later question costs, or whether that is affordable.
    Cost follow_price      # The least that a question can cost if this one's test has a part in it.
    Fact[2] facts          # Inside and outside.


@cython.final
cdef class Cuts:
    cdef Task task
    cdef Cut* cuts
    cdef Index n_cuts
    cdef Cost prohibitive      # A price at which no question pays, and whose totals cannot overflow.
    cdef Index key_words
    cdef Index key_bits
    cdef Index horizon_word    # Where a key has the depth left, and above that the allowance.
    cdef Word horizon_field
    cdef int depth_shift
    cdef int allowance_shift

    cdef Index reserve(self, int n_bits) noexcept nogil
    cdef Cut first_cut(self, Index column) noexcept nogil
    cdef void add_column(self, Index column) noexcept nogil
    cdef void add(self, Cut cut, Kind kind, Index rank, Fact inside, Fact outside) noexcept nogil


cdef inline void learn(Word* key, const Cut* cut, bint outside) noexcept nogil:
    cdef const Fact* fact = &cut.facts[outside]
    cdef Word word = key[cut.word]
    key[cut.word] = (word & ~fact.field) | max(word & fact.field, fact.value) | fact.flag


cdef inline void set_horizon(Cuts cuts, Word* key, Index depth_left, Index allowance) noexcept nogil:
    """No limit and no restriction are -1, and are kept as 0."""
    cdef Word horizon = <Word>(depth_left + 1) << cuts.depth_shift
    horizon |= <Word>max(allowance + 1, 0) << cuts.allowance_shift
    key[cuts.horizon_word] = key[cuts.horizon_word] & ~cuts.horizon_field | horizon


cdef inline bint is_nested(const Cut* cut, const Cut* previous) noexcept nogil:
    """Whether two cuts are thresholds of one run, so that the later holds all the rows of the earlier."""
    return cut.kind >= AT_MOST and cut.column == previous.column and cut.kind == previous.kind


cdef inline bint charge_alike(const Cut* cut, const Cut* other) noexcept nogil:
    """Whether the prices after two questions are sure to be the same."""
    return cut.test == other.test or not (cut.reprices or other.reprices)
