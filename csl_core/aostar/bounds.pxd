cimport cython

from csl_core.types cimport Cost, Index

from .mdp cimport MDP, Outcomes, Question, State


cdef struct Action:     # The cheapest single action of a state.
    Cost cost
    Index decision      # NONE if it is a question.
    Cost price          # The question's.


@cython.final
cdef class Lookahead:
    cdef MDP mdp
    cdef Index* by_price       # The columns, by their price at the start.
    cdef Outcomes outcomes     # Of the last question that was bounded.
    cdef Question* legal       # Scratch.

    cdef Action cheapest_action(self, const State* state) noexcept nogil
    cdef Cost optimistic_q(self, const State* state, Question question) noexcept nogil
