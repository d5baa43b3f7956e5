cimport cython

from ._bitset cimport has
from ._cases cimport Cases, Column, Test, answer, at_most
from ._types cimport NONE, Cost, Index, Weight, Word


cdef struct Question:
    Index column
    Index threshold     # NONE, or a rank. A rank plus the column's ``n_answers`` sends blanks low.


cdef struct State:
    Index* rows
    Index n_rows
    Index depth_left    # NONE without a limit.
    Weight weight
    Word* paid          # A bitset: the reusable tests that are paid, and after all tests the open panels.


cdef struct Outcomes:   # A state's rows, divided by a question.
    Index count
    Index* answers      # Ascending.
    State* states
    Index* rows         # Room for the states' rows.
    Word* paid          # What the states share.


cdef struct Decision:
    Index decision
    Cost cost


@cython.final
cdef class MDP:
    cdef Cases cases
    cdef Index paid_words
    cdef Index most_answers
    # Scratch.
    cdef Index* answers
    cdef Index* row_counts       # By code, and all zero between calls.
    cdef Weight* answer_weights  # By code, and all zero between calls.
    cdef Cost* decision_costs

    cdef bint make_room(self, Outcomes* outcomes) noexcept nogil
    cdef Decision decide(self, const State* state) noexcept nogil
    cdef void outcomes(self, const State* state, Question question, Outcomes* outcomes) noexcept nogil
    cdef void divide_in_two(self, const State* state, Question question, Outcomes* outcomes) noexcept nogil
    cdef void divide_by_answer(self, const State* state, Index column, Outcomes* outcomes) noexcept nogil
    cdef Index tally_answers(self, const State* state, Index column) noexcept nogil
    cdef Index questions_on(self, const State* state, Index column, Question* legal) noexcept nogil


cdef inline Test* test_of(MDP mdp, Index column) noexcept nogil:
    return &mdp.cases.tests[mdp.cases.columns[column].test]


cdef inline bint panel_is_open(MDP mdp, const State* state, const Test* test) noexcept nogil:
    return test.panel != NONE and has(state.paid, mdp.cases.n_tests + test.panel)


cdef inline Cost price(MDP mdp, const State* state, Index column) noexcept nogil:
    cdef Test* test = test_of(mdp, column)
    if has(state.paid, mdp.cases.columns[column].test):
        return 0
    return test.discounted if panel_is_open(mdp, state, test) else test.price


cdef inline Cost test_cost(MDP mdp, const State* state, Index column) noexcept nogil:
    return price(mdp, state, column) * state.weight + mdp.cases.penalty


cdef inline Index outcome(MDP mdp, Question question, Index row) noexcept nogil:
    cdef Column* column = &mdp.cases.columns[question.column]
    cdef Index code = answer(mdp.cases, row, question.column)
    if question.threshold == NONE:
        return code
    if question.threshold < column.n_answers:
        return not at_most(column, code, question.threshold, False)
    return not at_most(column, code, question.threshold - column.n_answers, True)
