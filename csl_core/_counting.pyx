"""Tallies a state's rows, and compacts them into its own view.

Rows of few kinds are bits, and a tally counts them 64 at a time. Other rows are listed by number, and a
tally is a histogram that a sweep over thresholds updates a few rows at a time.
"""

cimport cython
from libc.string cimport memset

from ._bitset cimport count_bits, words_for
from ._budget cimport spend
from ._cases cimport Column, answer
from ._cuts cimport ANSWER, AT_MOST, AT_MOST_OR_BLANK, Cut, is_nested
from ._kernels cimport Bits, Run, chosen_kernels, in_fours
from ._stack cimport push
from ._types cimport NONE, Word


@cython.final
cdef class Counter:
    def __init__(self, Cases cases, Budget budget, Stack stack):
        self.cases = cases
        self.budget = budget
        self.stack = stack
        self.kernels = chosen_kernels()
        self.n_statistics = 1 + cases.n_decisions

    cdef void tally(self, View* view, Index lane, bint outside, Cost* tally) noexcept nogil:
        if view.rows != NULL:
            self.tally_list(view, lane, outside, tally)
            return
        self.kernels.count(&view.bits, view.stride, lane, outside, self.n_statistics, tally)
        self.budget.work += (<Cost>view.bits.n_words + self.n_statistics) * view.stride // 4

    cdef bint take_rows(self, const State* state, const Index* origins, View* view) noexcept nogil:
        """Give a new view the state's rows. ``origins`` has each lane's place in the view above."""
        if state.view.rows == NULL:
            view.rows = NULL
            return self.take_bits(state, origins, view)
        # The view above does not sort its rows again while this one is in use.
        view.rows = self.members(state.view, state.lane, state.outside, &view.n_rows)
        view.lists = state.view.lists
        return self.plan_runs(view)

    cdef bint take_bits(self, const State* state, const Index* origins, View* view) noexcept nogil:
        """Keep each segment's words that have rows left, and pack them if that saves a word."""
        cdef const Bits* above = &state.view.bits
        cdef size_t stride = view.stride, above_stride = state.view.stride
        cdef Word* masks = <Word*>push(self.stack, (above.n_words + 1) * stride * sizeof(Word))
        cdef Word* chosen = <Word*>push(self.stack, above.n_words * (sizeof(Word) + sizeof(Index)))
        if masks == NULL or chosen == NULL:
            return False
        cdef Word* spare = masks + above.n_words * stride
        cdef Index* segment_of = <Index*>(chosen + above.n_words)
        cdef const Word* source = above.masks
        cdef Index first = 0, end, word, n_words = 0, n_used, n_bits, i
        for word in range(above.n_words):
            chosen[word] = source[state.lane] ^ (source[0] if state.outside else 0)
            source += above_stride

        while first < above.n_words:
            end, n_used, n_bits = first, 0, 0
            while end < above.n_words and above.segment_of[end] == above.segment_of[first]:
                n_used += chosen[end] != 0
                n_bits += count_bits(chosen[end])
                end += 1
            if words_for(n_bits) < n_used:
                n_used, n_bits = <Index>words_for(n_bits), 0
                memset(masks + n_words * stride, 0, n_used * stride * sizeof(Word))
                for word in range(first, end):
                    if chosen[word]:
                        gather(above.masks + word * above_stride, origins, view, chosen[word], spare)
                        i = n_words + (n_bits >> 6)
                        self.kernels.compress(spare, stride, chosen[word], n_bits & 63, masks + i * stride)
                        n_bits += count_bits(chosen[word])
            else:
                i = n_words
                for word in range(first, end):
                    gather(above.masks + word * above_stride, origins, view, chosen[word], masks + i * stride)
                    i += chosen[word] != 0
            for i in range(n_words, n_words + n_used):
                segment_of[i] = above.segment_of[first]
            n_words += n_used
            first = end
        view.bits = Bits(masks, segment_of, above.segments, n_words)
        return not spend(self.budget, <Cost>above.n_words * stride)

    cdef bint plan_runs(self, View* view) noexcept nogil:
        """Say which lane each code goes to. Each run has a spare lane for the codes that none holds."""
        cdef Index most_runs = min(view.n_lanes, 2 * self.cases.n_columns), n_runs = 0, lane, code = 0
        cdef size_t n_bins = <size_t>view.n_lanes + most_runs
        cdef const Cut* cut
        cdef const Column* column
        cdef Index* lane_of = NULL
        view.lists.runs = <Run*>push(self.stack, most_runs * sizeof(Run))
        view.lists.histogram = <Cost*>push(self.stack, n_bins * in_fours(self.n_statistics) * sizeof(Cost))
        view.run_of = <Index*>push(self.stack, view.n_lanes * sizeof(Index))
        view.sorting.rows = <Index*>push(self.stack, view.n_rows * sizeof(Index))
        view.sorting.ends = <Index*>push(self.stack, n_bins * sizeof(Index))
        view.sorting.run = view.sorting.counted = NONE
        if self.budget.stop:
            return False
        for lane in range(1, view.n_lanes):
            cut = view.cuts[lane]
            if cut.column != view.cuts[lane - 1].column or cut.kind != view.cuts[lane - 1].kind:
                column = &self.cases.columns[cut.column]
                lane_of = <Index*>push(self.stack, column.n_answers * sizeof(Index))
                if lane_of == NULL or spend(self.budget, 4 + column.n_answers // 4):
                    return False
                for code in range(column.n_answers):
                    lane_of[code] = view.n_lanes + n_runs
                if cut.kind == AT_MOST_OR_BLANK:
                    lane_of[column.blank] = lane
                view.lists.runs[n_runs] = Run(cut.column, lane_of)
                n_runs += 1
                code = 0
            view.run_of[lane] = n_runs - 1
            if cut.kind < AT_MOST:
                lane_of[cut.rank] = lane
            while cut.kind >= AT_MOST and code <= cut.rank and code != self.cases.columns[cut.column].blank:
                lane_of[code] = lane
                code += 1
        view.lists.n_runs = n_runs
        return True

    cdef void sort_rows(self, View* view, Index run) noexcept nogil:
        """A counting sort by lane, so that the rows inside any of the run's lanes are consecutive."""
        cdef Index column = view.lists.runs[run].column, spare = view.n_lanes + run, start = 0, lane, i
        cdef const Index* lane_of = view.lists.runs[run].lane_of
        cdef Index* ends = view.sorting.ends
        cdef Index first = first_lane(view, run), last = first_lane(view, run + 1)
        memset(ends + first, 0, (last - first) * sizeof(Index))
        ends[spare] = 0
        for i in range(view.n_rows):
            ends[lane_of[answer(self.cases, view.rows[i], column)]] += 1
        for lane in range(first, last):
            ends[lane], start = start, start + ends[lane]
        ends[spare] = start
        for i in range(view.n_rows):
            lane = lane_of[answer(self.cases, view.rows[i], column)]
            view.sorting.rows[ends[lane]] = view.rows[i]
            ends[lane] += 1
        view.sorting.run, view.sorting.counted = run, NONE
        spend(self.budget, 2 * <Cost>view.n_rows + last - first)

    cdef const Index* members(self, View* view, Index lane, bint outside, Index* count) noexcept nogil:
        cdef Index start = 0
        if lane == 0:
            count[0] = view.n_rows
            return view.rows
        if view.sorting.run != view.run_of[lane]:
            self.sort_rows(view, view.run_of[lane])
        if outside:
            start = view.sorting.ends[lane]
        elif view.cuts[lane].kind == ANSWER and view.cuts[lane - 1].column == view.cuts[lane].column:
            start = view.sorting.ends[lane - 1]
        count[0] = (view.n_rows if outside else view.sorting.ends[lane]) - start
        return view.sorting.rows + start

    cdef void accumulate(self, View* view, const Index* rows, Index count, int sign) noexcept nogil:
        cdef Cost row_work = <Cost>(view.lists.n_runs + 2) * in_fours(self.n_statistics) // 4
        cdef Index batch
        while count and not self.budget.stop:
            batch = <Index>min(<Cost>count, 1 + (1 << 18) // row_work)
            self.kernels.accumulate(&view.lists, rows, batch, self.n_statistics, sign)
            spend(self.budget, batch * row_work)
            rows += batch
            count -= batch

    cdef void tally_list(self, View* view, Index lane, bint outside, Cost* tally) noexcept nogil:
        """Count the fewest rows that will do: the inside, the outside, or those since the last threshold."""
        cdef size_t padded = in_fours(self.n_statistics), stride = view.stride, statistic
        cdef Index count, other, i
        cdef const Index* rows = self.members(view, lane, False, &count)
        cdef Index counted = view.sorting.counted, between = max(count - counted, counted - count)
        cdef bint two_way = lane != 0 and view.cuts[lane].kind != ANSWER, counts_outside = False
        cdef const Cost* histogram = view.lists.histogram
        cdef Cost* sums
        cdef Cost running = 0
        if two_way and counted != NONE and between < min(count, view.n_rows - count):
            self.accumulate(view, rows + min(count, counted), between, count - counted)
            view.sorting.counted = count
        else:
            counts_outside = two_way and count > view.n_rows - count
            view.sorting.counted = count if two_way and not counts_outside else NONE
            memset(view.lists.histogram, 0, (view.n_lanes + view.lists.n_runs) * padded * sizeof(Cost))
            rows = self.members(view, lane, counts_outside, &other)
            self.accumulate(view, rows, other, 1)

        for statistic in range(<size_t>self.n_statistics):
            sums = tally + statistic * stride
            sums[0] = histogram[statistic]
            for i in range(1, view.n_lanes):
                running = (running if is_nested(view.cuts[i], view.cuts[i - 1]) else 0)
                running = sums[i] = running + histogram[i * padded + statistic]
            for i in range(view.n_lanes, view.stride):
                sums[i] = 0
        if counts_outside != outside:
            self.kernels.subtract(view.tally, tally, self.n_statistics * stride, tally)
        self.budget.work += self.n_statistics * stride


cdef inline void gather(
    const Word* masks, const Index* origins, View* view, Word chosen, Word* kept
) noexcept nogil:
    """The lanes that pad come from lane 0. They hold every row, so they are never legal."""
    cdef Index lane
    for lane in range(view.stride):
        kept[lane] = masks[origins[lane]] & chosen


cdef inline Index first_lane(const View* view, Index run) noexcept nogil:
    cdef Index low = 1, high = view.n_lanes, middle
    while low < high:
        middle = (low + high) // 2
        if view.run_of[middle] < run:
            low = middle + 1
        else:
            high = middle
    return low
