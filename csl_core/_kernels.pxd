# A lane is one subset of a state's rows, such as those with age <= 40. Lane 0 is all of them.
#
# A tally holds statistics of every lane, as [statistic][lane] with ``stride`` lanes, a multiple of four.
# Statistic 0 is the weight, 1 is the loss of the first decision, and the others are each further
# decision's loss less the first's.

from libc.stdint cimport int64_t

from ._types cimport Cost, Index, Weight, Word


cdef extern from "_kernels.h" nogil:
    ctypedef struct Term "csl_term":
        int64_t amount
        Index statistic

    ctypedef struct Segment "csl_segment":   # What each of a set of like rows adds to a tally.
        const int64_t* statistics
        Term* terms                          # The statistics that are not zero.
        Index n_terms

    ctypedef struct Bits "csl_bits":         # Rows as bits, for few kinds of rows.
        Word* masks                          # [word][lane]
        Index* segment_of                    # By word. A segment's words are consecutive.
        const Segment* segments
        Index n_words

    ctypedef struct PairTerm "csl_pair_term":  # One segment's part in a statistic.
        int64_t amount
        const int64_t* counts                # The segment's, by lane.
        const int64_t* whole                 # The view's tally of the statistic on its last term, else NULL.

    ctypedef struct Pairs "csl_pairs":       # How to sum the statistics that can change a decision.
        PairTerm* terms
        Index n_terms
        int64_t* counts                      # Scratch: [segment of the view][lane].

    ctypedef struct Run "csl_run":           # Consecutive lanes that one column's code chooses between.
        Index column
        Index* lane_of                       # By code: the first lane that holds it, or a spare one.

    ctypedef struct Lists "csl_lists":       # Rows by number, for any losses and many thresholds.
        const void* codes                    # [row][column]
        size_t row_bytes
        Index code_bytes
        const int64_t* statistics            # [row][statistic]
        Run* runs
        Index n_runs
        int64_t* histogram                   # [lane][statistic], with the statistics padded to fours.

    ctypedef struct Charges "csl_charges":
        const Cost* price                    # By lane.
        const Cost* next_price               # By lane: no question after it costs less.
        Cost penalty
        Weight min_support

    ctypedef struct Bounds "csl_bounds":
        Cost lower
        Cost upper

    ctypedef struct Kernels "csl_kernels":
        const char* name
        # Tally the rows inside or outside one lane.
        void (*count)(const Bits*, size_t stride, size_t lane, int outside, size_t, Cost*) noexcept nogil
        # Pack the chosen bits of one word of every lane, and append them at a bit offset.
        void (*compress)(const Word*, size_t stride, Word chosen, int offset, Word*) noexcept nogil
        # Add rows to the histogram, or take them away.
        void (*accumulate)(const Lists*, const Index* rows, size_t n_rows, size_t, int sign) noexcept nogil
        void (*subtract)(const Cost* whole, const Cost* part, size_t count, Cost* rest) noexcept nogil
        # Take each lane as a two-way question. Fill the cells, and return the least Q_opt and stump value.
        Bounds (*look_ahead)(const Cost*, size_t stride, size_t, const Charges*, Cost* cells) noexcept nogil
        Cost (*best_stump)(const Cost*, size_t stride, size_t, const Charges*) noexcept nogil
        # For the rows inside and outside a lane, given their two weights: the least that a stump adds to
        # the first decision's loss, before the penalty.
        void (*pair_stumps)(
            const Bits*, const Pairs*, size_t stride, size_t lane, const Cost* price, const Weight*, Cost*
        ) noexcept nogil


cdef enum:         # Cells are [one of these + whether outside][lane].
    DECIDING = 0   # The cost of the best decision.
    CHEAPEST = 2   # A bound on the cost of any action.


cdef inline Index in_fours(Index count) noexcept nogil:
    return (count + 3) & ~3


cdef const Kernels* chosen_kernels() noexcept nogil
