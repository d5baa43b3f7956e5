"""Every subset of rows that a question can single out, and the layout of the keys that name states.

A key holds the depth and the allowance left, what has been paid, and the facts known about each column.
Facts commute, so the same answers in any order give the same key.
"""

cimport cython

from ._bitset cimport words_for
from ._cases cimport Column, Test, totals_of
from ._types cimport NONE, Weight


cdef int bits_for(Word largest) noexcept nogil:
    cdef int n_bits = 0
    while largest >> n_bits:
        n_bits += 1
    return n_bits


cdef inline Fact at_least(Index bit, int n_bits, Word value, Word flag) noexcept nogil:
    return Fact(((<Word>1 << n_bits) - 1) << (bit & 63), value << (bit & 63), flag)


@cython.final
cdef class Cuts:
    def __init__(self, Cases cases, Index max_depth, Index max_allowance):
        cdef size_t most = 1
        cdef Index column
        self.cases = cases
        self.depth_bits = bits_for(max_depth + 1)
        self.key_bits = self.depth_bits + bits_for(max_allowance + 1)
        self.horizon_field = (<Word>1 << self.key_bits) - 1
        for column in range(cases.n_columns):
            most += cases.columns[column].n_answers * (1 if cases.columns[column].blank == NONE else 2)
        self.cuts = <Cut*>cases.pool.take(most, sizeof(Cut))
        self.bills = <Bill*>cases.pool.take(cases.n_tests, sizeof(Bill))
        with nogil:
            if not cases.budget.stop:
                self.write_bills()
                self.cuts[0].column = self.cuts[0].test = NONE
                self.n_cuts = 1
            for column in range(cases.n_columns):
                if cases.budget.stop or (cases.columns[column].n_answers > 4096 and cases.budget.check()):
                    break
                self.add_column(column)
        self.key_words = <Index>words_for(self.key_bits)

    cdef Index reserve(self, int n_bits) noexcept nogil:
        """The first of some bits of a key, all in one word."""
        if (self.key_bits & 63) + n_bits > 64:
            self.key_bits = (self.key_bits | 63) + 1
        self.key_bits += n_bits
        return self.key_bits - n_bits

    cdef void add_column(self, Index column) noexcept nogil:
        cdef Column* details = &self.cases.columns[column]
        cdef int n_bits = bits_for(details.n_answers)
        cdef Index bit = self.reserve(2 * n_bits + 1 if details.ordered else n_bits), rank
        cdef Index n_ranks = max(details.n_answers - (details.blank != NONE), 1)
        cdef Word known
        if not details.ordered and details.n_answers <= 2:
            self.add_cut(column, BINARY, 0, bit, at_least(bit, n_bits, 1, 0), at_least(bit, n_bits, 2, 0))
        elif not details.ordered:
            for rank in range(details.n_answers):
                self.add_cut(column, ANSWER, rank, bit, at_least(bit, n_bits, rank + 1, 0), Fact(0, 0, 0))
        else:
            # Two fields count the ranks ruled out from below and from above, and a flag rules out a blank.
            known = <Word>1 << ((bit + 2 * n_bits) & 63) if details.blank != NONE else 0
            for rank in range(n_ranks):
                self.add_cut(
                    column, AT_MOST, rank, bit,
                    at_least(bit + n_bits, n_bits, n_ranks - 1 - rank, known),
                    at_least(bit, n_bits, rank + 1, 0),
                )
            for rank in range(details.n_answers - 1 if details.blank != NONE else 0):
                self.add_cut(
                    column, AT_MOST_OR_BLANK, rank, bit,
                    at_least(bit + n_bits, n_bits, n_ranks - 1 - rank, 0),
                    at_least(bit, n_bits, rank + 1, known),
                )

    cdef void add_cut(
        self, Index column, Kind kind, Index rank, Index bit, Fact inside, Fact outside
    ) noexcept nogil:
        cdef Cut* cut = &self.cuts[self.n_cuts]
        cdef Test* test = &self.cases.tests[self.cases.columns[column].test]
        self.n_cuts += 1
        cut.column, cut.test, cut.rank = column, self.cases.columns[column].test, rank
        cut.word, cut.kind = bit >> 6, kind
        cut.opens, cut.reusable, cut.reprices = test.opens, test.reusable, test.reusable or test.panel != NONE
        cut.facts[0], cut.facts[1] = inside, outside

    cdef void write_bills(self) noexcept nogil:
        cdef Bill* panels = <Bill*>self.cases.pool.take(self.cases.n_tests, sizeof(Bill))
        cdef Weight weight = 0
        cdef Test* test
        cdef Bill* panel
        cdef Index i
        if panels == NULL:
            return
        for i in range(self.cases.n_rows):
            weight += totals_of(self.cases, i)[0]
        self.dearest = (<Cost>1 << 60) // weight + 1
        for i in range(self.cases.n_tests):
            test = &self.cases.tests[i]
            if test.panel != NONE:
                panel = &panels[test.panel]
                if not panel.panel_bit:
                    panel[0] = Bill(NONE, self.reserve(1), self.dearest)
                panel.follow_price = min(panel.follow_price, test.discounted)
        for i in range(self.cases.n_tests):
            test = &self.cases.tests[i]
            self.bills[i] = Bill(NONE, NONE, self.dearest) if test.panel == NONE else panels[test.panel]
            if test.reusable:
                self.bills[i].paid_bit, self.bills[i].follow_price = self.reserve(1), 0
        self.cases.pool.release(panels)
