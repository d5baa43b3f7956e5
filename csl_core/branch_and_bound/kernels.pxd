# The inner loops, and the layouts that they work on. The package's docstring defines the terms.

from libc.stdint cimport int64_t

from csl_core.types cimport Cost, Index, Weight, Word


cdef extern from "kernels.h" nogil:
    ctypedef struct Term "csl_term":
        int64_t amount
        Index statistic

    ctypedef struct Segment "csl_segment":   # What each of a set of like rows adds to a tally.
        const int64_t* statistics
        Term* terms                          # The statistics that are not zero.
        Index n_terms

    ctypedef struct Bits "csl_bits":         # Rows as bits, for few kinds of rows.
        Word* masks                          # [word][subset]
        Index* segment_of                    # By word. A segment's words are consecutive.
        const Segment* segments
        Index n_words
        Cost unit                            # In it, any sum of differences fits in 31 bits. Or else 0.

    ctypedef struct PairTerm "csl_pair_term":  # One segment's part in a statistic.
        int64_t amount
        const int64_t* counts                # The segment's, by subset.
        const int64_t* whole                 # The view's tally of the statistic on its last term, else NULL.

    ctypedef struct Pairs "csl_pairs":       # How to sum the statistics that can change a decision.
        PairTerm* terms
        Index n_terms
        int64_t* counts                      # Scratch: [segment of the view][subset].
        const Cost** prices_after            # By test, once they are known: those of the next question.

    ctypedef struct Run "csl_run":           # Consecutive subsets that one column's code chooses between.
        Index column
        Index* subset_of                     # By code: the first subset that holds it, or a spare one.

    ctypedef struct Lists "csl_lists":       # Rows by number, for any losses and many thresholds.
        const void* codes                    # [row][column]
        size_t row_bytes
        Index code_bytes
        const int64_t* statistics            # [row][statistic]
        Run* runs
        Index n_runs
        int64_t* histogram                   # [subset][statistic], with the statistics padded to fours.

    ctypedef struct Charges "csl_charges":
        const Cost* price                    # By subset.
        const Cost* next_price               # By subset: no question after it costs less.
        Cost penalty
        Weight min_support

    ctypedef struct Bounds "csl_bounds":
        Cost lower
        Cost upper

    enum:
        BATCH "CSL_BATCH"                    # The first questions that one sweep tries.
        VECTOR_BYTES "32"

    ctypedef struct Step "csl_step":         # A row, in the order of one run.
        Index row
        Index may_cut                        # All bits are set if a threshold parts it from the next row.

    ctypedef struct Sweep "csl_sweep":       # A state's rows, numbered from 0.
        Step* steps                          # [run][position]
        Index* positions                     # By row: its place in the run of the first questions.
        Index* first_gain                    # These three are as in Presorted.
        Index* decision_of
        int64_t* gains
        Index n_rows
        Index n_decisions
        bint is_signed                       # Then a row has one gain: one decision's over the other's.
        void* sums                           # Scratch, each of two vectors for a decision.
        void* leads

    ctypedef struct Sides "csl_sides":
        int64_t gained[2][BATCH]             # [whether outside][first question of the batch]

    ctypedef struct Kernels "csl_kernels":
        const char* name
        # Tally the rows inside or outside one subset.
        void (*count)(const Bits*, size_t stride, size_t subset, int outside, size_t, Cost*) noexcept nogil
        # Pack the chosen bits of one word of every subset, and append them at a bit offset.
        void (*compress)(const Word*, size_t stride, Word chosen, int offset, Word*) noexcept nogil
        # Add rows to the histogram, or take them away.
        void (*accumulate)(const Lists*, const Index* rows, size_t n_rows, size_t, int sign) noexcept nogil
        void (*subtract)(const Cost* whole, const Cost* part, size_t count, Cost* rest) noexcept nogil
        # Take each subset as a two-way question. Return the least Q_opt and the least stump value.
        Bounds (*look_ahead)(
            const Cost* tally, size_t stride, size_t, const Charges*, Cost** decidings, Cost** floors
        ) noexcept nogil
        Cost (*best_stump)(const Cost*, size_t stride, size_t, const Charges*) noexcept nogil
        # For the rows inside and outside a subset, given their two weights: the least that a stump adds to
        # the first decision's loss, before the penalty.
        void (*pair_stumps)(
            const Bits*, const Pairs*, size_t stride, size_t subset, const Cost* price, const Weight*, Cost*
        ) noexcept nogil
        # The same for every subset at once, if no question has a price and the sums fit in 31 bits.
        void (*free_pairs)(
            const Bits*, const Pairs*, size_t n_subsets, size_t stride, Cost** added
        ) noexcept nogil
        # For first questions that put so many positions inside: what each side gains by its best decision,
        # and by its best stump on one run. The narrow one is for gains that add up within 31 bits.
        void (*sweep)(const Sweep*, size_t run, const Index* n_inside, Sides*, Sides*) noexcept nogil
        void (*narrow_sweep)(const Sweep*, size_t run, const Index*, Sides*, Sides*) noexcept nogil


cdef inline Index in_fours(Index count) noexcept nogil:
    return (count + 3) & ~3


cdef const Kernels* chosen_kernels() noexcept nogil
