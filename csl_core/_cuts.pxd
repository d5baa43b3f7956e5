cimport cython
from libc.stdint cimport uint8_t

from ._cases cimport Cases
from ._types cimport Cost, Index, Word


cdef enum Kind:
    EVERYTHING
    BINARY             # Inside is the first of two answers.
    ANSWER             # Inside is one of many answers. A column's cuts together are one question.
    AT_MOST            # Blanks are outside.
    AT_MOST_OR_BLANK


cdef struct Fact:      # What an outcome says about a column, as a change to one word of a key.
    Word field         # These bits rise
    Word value         # to at least this,
    Word flag          # and this one is set.


cdef struct Cut:
    Index column
    Index test
    Index rank         # Or the answer.
    Index word         # Of the key, where the column's facts are.
    uint8_t kind
    uint8_t opens      # Its test may be taken only to open a panel.
    uint8_t reusable
    uint8_t reprices   # Paying for its test changes the price of some question.
    Fact[2] facts      # Inside and outside.


cdef struct Bill:      # A test's place in a key, and its effect on prices.
    Index paid_bit     # NONE unless it is reusable.
    Index panel_bit    # NONE unless it is in a panel.
    Cost follow_price  # The least that a question made cheaper by it can cost.


@cython.final
cdef class Cuts:
    cdef Cases cases
    cdef Cut* cuts
    cdef Index n_cuts
    cdef Bill* bills           # By test.
    cdef Cost dearest          # A price at which no question pays, and whose totals cannot overflow.
    cdef Index key_words
    cdef Index key_bits
    cdef int depth_bits
    cdef Word horizon_field    # The bits of word 0 for the depth left and the allowance.

    cdef Index reserve(self, int n_bits) noexcept nogil
    cdef void add_column(self, Index column) noexcept nogil
    cdef void add_cut(self, Index column, Kind kind, Index rank, Index bit, Fact, Fact) noexcept nogil
    cdef void write_bills(self) noexcept nogil


cdef inline void learn(Word* key, const Cut* cut, bint outside) noexcept nogil:
    cdef const Fact* fact = &cut.facts[outside]
    cdef Word word = key[cut.word]
    key[cut.word] = (word & ~fact.field) | max(word & fact.field, fact.value) | fact.flag


cdef inline bint is_nested(const Cut* cut, const Cut* previous) noexcept nogil:
    """Whether a threshold follows a lower one, and so holds all its rows."""
    return cut.kind >= AT_MOST and cut.column == previous.column and cut.kind == previous.kind
