"""The last two levels on columns with many thresholds. The twin of ``two_levels`` in the reference.

One sweep through the sorted rows finds the best second questions after each of a batch of first ones. Their
values bound the thresholds between them, so that most are never tried. min_support is left out, and under it
the result is only a lower bound.
"""

cimport cython
from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy

from csl_core.budget cimport count_nodes, spend
from csl_core.prices cimport buy
from csl_core.task cimport answer, least, totals_of
from csl_core.types cimport NONE

from .charges cimport price_of
from .kernels cimport BATCH, VECTOR_BYTES, Run, Step, chosen_kernels
from .presorting cimport presort
from .stack cimport Mark, push, push_costs
from .stakes cimport Stakes, stake_of, stakes_for
from .view cimport Entry

# A batch leaves at most twice its size in intervals, each at most half as long as those it came from.
cdef Index MOST_PENDING = 2 * BATCH * 33


@cython.final
cdef class Sweeper:
    def __init__(self, Cuts cuts, Budget budget, Stack stack, Stack lasting):
        self.cuts = cuts
        self.budget = budget
        self.stack = stack
        self.lasting = lasting
        self.kernels = chosen_kernels()

    cdef Index solve(self, State* state, Cost limit, bint settles_ties) noexcept nogil:
        """Solve a state with two questions left, or raise its lower bound to the limit.

        Returns the subset of the best first question, or NONE if none costs less than the limit.
        """
        cdef View* view = state.view
        cdef Mark mark = self.stack.mark
        cdef Index n_runs = view.lists.n_runs, i, row
        if view.presorted.entries == NULL and not presort(self.cuts.task, view, self.lasting):
            return NONE
        self.state, self.settles_ties = state, settles_ties
        self.best = Best(limit, NONE, 0)
        if not self.take_rows():
            return NONE
        for i in range(n_runs):
            if not self.budget.stop and (settles_ties or self.best.value > state.lower):
                self.try_run(i if settles_ties else (view.presorted.last_winner + i) % n_runs)
        self.stack.mark = mark
        if self.budget.stop:
            return NONE

        state.lower = max(state.lower, min(self.best.value, state.upper))
        if self.best.run == NONE:
            return NONE
        if state.view.charges.min_support == 1:
            state.upper = min(state.upper, self.best.value)
        view.presorted.last_winner = self.best.run
        row = self.sweep.steps[<size_t>self.best.run * self.sweep.n_rows + self.best.n_inside - 1].row
        cdef const Run* run = &view.lists.runs[self.best.run]
        return run.subset_of[answer(self.cuts.task, view.rows[self.listed_as[row]], run.column)]

    cdef bint take_rows(self) noexcept nogil:
        """Number the state's rows from 0, and filter each run's order down to them."""
        cdef const View* view = self.state.view
        cdef size_t n_listed = view.n_rows, n_runs = view.lists.n_runs, n_decisions = self.cuts.task.n_decisions
        cdef const Entry* entries = view.presorted.entries
        cdef Index* row_of = <Index*>push(self.stack, n_listed * sizeof(Index))
        cdef Index n_rows = 0, subset, run, i
        cdef bint is_member
        self.listed_as = <Index*>push(self.stack, (n_listed + 1) * sizeof(Index))
        if self.budget.stop:
            return False
        entries += view.run_of[self.state.subset] * n_listed if self.state.subset else 0
        for i in range(view.n_rows):
            is_member = self.state.subset == 0 or (entries[i].subset > self.state.subset) == self.state.outside
            row_of[entries[i].row], self.listed_as[n_rows] = n_rows if is_member else NONE, entries[i].row
            n_rows += is_member

        self.sweep.n_rows, self.sweep.n_runs = n_rows, n_runs
        self.sweep.steps = <Step*>push(self.stack, (n_runs * n_rows + 1) * sizeof(Step))
        self.sweep.differences = push_costs(self.stack, n_rows * n_decisions)
        self.sweep.positions = <Index*>push(self.stack, n_rows * sizeof(Index))
        self.sweep.wholes = push(self.stack, 2 * n_decisions * VECTOR_BYTES)
        self.sweep.sums = push(self.stack, 2 * n_decisions * VECTOR_BYTES)
        self.sums_of = <Sums*>push(self.stack, n_rows * sizeof(Sums))
        self.next_prices = push_costs(self.stack, n_runs)
        self.next_key = <Word*>push(self.stack, self.cuts.key_words * sizeof(Word))
        self.stumps = <Sides*>push(self.stack, n_runs * sizeof(Sides))
        self.thresholds = <Threshold*>push(self.stack, n_rows * sizeof(Threshold))
        self.pending = <Interval*>push(self.stack, MOST_PENDING * sizeof(Interval))
        cdef Step* steps = self.sweep.steps
        for run in range(view.lists.n_runs):
            if self.budget.stop or spend(self.budget, n_listed):
                return False
            entries, n_rows = view.presorted.entries + run * n_listed, 0
            for i in range(view.n_rows):  # Each is written, and kept only if it is a member.
                steps[n_rows] = Step(row_of[entries[i].row], entries[i].subset)
                n_rows += row_of[entries[i].row] != NONE
            for i in range(n_rows - 1):
                steps[i].may_cut = -<Index>(steps[i].may_cut != steps[i + 1].may_cut)
            steps[n_rows - 1].may_cut = 0
            steps += n_rows
        self.take_differences()
        return not self.budget.stop

    cdef void take_differences(self) noexcept nogil:
        """Measure from the best decision, and leave out any other that beats it on no row."""
        cdef const View* view = self.state.view
        cdef Index n_decisions = self.cuts.task.n_decisions, n_kept = 0, base, row, decision, i
        cdef Cost* totals = push_costs(self.stack, n_decisions)
        cdef Index* kept = <Index*>push(self.stack, n_decisions * sizeof(Index))
        cdef Stakes stakes = stakes_for(self.cuts.task, 1)
        cdef const Cost* listed
        cdef const Cost* statistics
        cdef Cost size = 0, largest, difference
        if self.budget.stop:
            return
        for decision in range(n_decisions):
            totals[decision] = 0
            for row in range(self.sweep.n_rows):
                totals[decision] += view.presorted.differences[<size_t>self.listed_as[row] * n_decisions + decision]
        base = least(totals, n_decisions)
        for decision in range(n_decisions):
            for row in range(self.sweep.n_rows if decision != base else 0):
                listed = view.presorted.differences + <size_t>self.listed_as[row] * n_decisions
                if listed[decision] < listed[base]:
                    kept[n_kept] = decision
                    n_kept += 1
                    break

        self.whole = Sums(0, 0, 0)
        for row in range(self.sweep.n_rows):
            listed, largest = view.presorted.differences + <size_t>self.listed_as[row] * n_decisions, 0
            for i in range(n_kept):
                difference = self.sweep.differences[<size_t>row * n_kept + i] = listed[kept[i]] - listed[base]
                largest = max(largest, difference, -difference)
            size += largest
            statistics = totals_of(self.cuts.task, view.rows[self.listed_as[row]])
            self.sums_of[row] = Sums(
                statistics[0],
                statistics[1] + listed[base] * view.presorted.unit,
                stake_of(stakes, statistics, 1),
            )
            add(&self.whole, &self.sums_of[row])
        self.sweep.n_differences, self.is_narrow, self.has_stakes = n_kept, size < INT32_MAX, stakes.is_known
        spend(self.budget, 2 * <Cost>self.sweep.n_rows * n_decisions)

    cdef void try_run(self, Index run) noexcept nogil:
        """Try the thresholds of one run as the first question, until the bounds refute all that are left."""
        cdef const Index* test_of = self.state.view.presorted.test_of
        cdef Interval[8] batch
        cdef Index n_intervals, other
        self.run = run
        self.first_cost = price_of(self.cuts, self.state.key, test_of[run]) * self.whole.weight
        self.first_cost += self.state.view.charges.penalty
        if self.first_cost >= self.best.value:
            return
        memcpy(self.next_key, self.state.key, self.cuts.key_words * sizeof(Word))
        buy(self.cuts.task, self.next_key, test_of[run])
        for other in range(self.sweep.n_runs):
            self.next_prices[other] = price_of(self.cuts, self.next_key, test_of[other])

        self.pending[0].first, self.pending[0].end = 0, self.list_thresholds()
        self.pending[0].below, self.pending[0].above = untried(0), untried(self.whole.stake)
        self.n_pending = 1
        while self.n_pending and not self.budget.stop:
            n_intervals = 0
            while self.n_pending and n_intervals < BATCH:
                self.n_pending -= 1
                batch[n_intervals] = self.pending[self.n_pending]
                n_intervals += self.narrow(&batch[n_intervals])
            if n_intervals:
                self.try_batch(batch, n_intervals)

    cdef Index list_thresholds(self) noexcept nogil:
        """List those of the run that divide the rows, and return their number."""
        cdef const Step* steps = self.sweep.steps + <size_t>self.run * self.sweep.n_rows
        cdef Sums inside = Sums(0, 0, 0)
        cdef Index count = 0, position
        for position in range(self.sweep.n_rows):
            self.sweep.positions[steps[position].row] = position
            add(&inside, &self.sums_of[steps[position].row])
            self.thresholds[count] = Threshold(position + 1, inside)
            count += steps[position].may_cut != 0
        self.budget.work += self.sweep.n_rows
        return count

    cdef bint narrow(self, Interval* interval) noexcept nogil:
        """Cut off the thresholds that the two anchors refute, and return whether any are left.

        Each outcome costs at least what it does at the anchor where it has fewer rows. It also costs at least
        what it does at the other anchor, less the stake of the rows between.
        """
        cdef const Anchor* below = &interval.below
        cdef const Anchor* above = &interval.above
        if interval.first == interval.end:
            return False
        cdef Cost room = self.limit_for(self.thresholds[interval.first].n_inside) - self.first_cost
        if below.values[0] + above.values[1] >= room:
            return False
        if self.has_stakes:
            interval.first = first_above(
                self.thresholds, interval, below.stake + (below.values[0] + below.values[1] - room)
            )
            interval.end = first_above(
                self.thresholds, interval, above.stake - (above.values[0] + above.values[1] - room) - 1
            )
        return interval.first < interval.end

    cdef void try_batch(self, Interval* intervals, Index n_intervals) noexcept nogil:
        """Try thresholds that divide the intervals evenly, and leave the parts between them pending."""
        cdef Index[8] shares, chosen, n_inside
        cdef Index n_chosen = 0, i, part
        cdef Cost length
        cdef Sides deciding
        cdef Interval rest
        share_out(intervals, n_intervals, shares)
        for i in range(n_intervals):
            length = intervals[i].end - intervals[i].first + 1
            for part in range(1, shares[i] + 1):
                chosen[n_chosen] = intervals[i].first - 1 + <Index>(length * part // (shares[i] + 1))
                n_chosen += 1
        for i in range(BATCH):
            n_inside[i] = self.thresholds[chosen[min(i, n_chosen - 1)]].n_inside
        if self.is_narrow:
            self.kernels.narrow_sweep(&self.sweep, n_inside, &deciding, self.stumps)
        else:
            self.kernels.sweep(&self.sweep, n_inside, &deciding, self.stumps)
        count_nodes(self.budget, 2 * n_chosen, n_chosen)
        spend(self.budget, 64 + <Cost>self.sweep.n_rows * self.sweep.n_runs * (1 + self.sweep.n_differences) // 2)

        n_chosen = 0
        for i in range(n_intervals):
            rest = intervals[i]
            for part in range(shares[i]):
                rest.end = chosen[n_chosen]
                rest.above = self.anchor_at(&self.thresholds[rest.end], &deciding, n_chosen)
                self.pending[self.n_pending] = rest
                self.n_pending += 1
                rest.first, rest.below = rest.end + 1, rest.above
                n_chosen += 1
            self.pending[self.n_pending] = Interval(rest.first, intervals[i].end, rest.below, intervals[i].above)
            self.n_pending += 1

    cdef Anchor anchor_at(self, const Threshold* threshold, const Sides* deciding, Index item) noexcept nogil:
        """Price the outcomes of one first question of the batch, and keep it if it is the best so far."""
        cdef Cost unit = self.state.view.presorted.unit, penalty = self.state.view.charges.penalty, added, value
        cdef Anchor anchor = untried(threshold.inside.stake)
        cdef Weight weight
        cdef Index outside, run
        for outside in range(2):
            weight = self.whole.weight - threshold.inside.weight if outside else threshold.inside.weight
            added = deciding.added[outside][item] * unit
            for run in range(self.sweep.n_runs):
                value = self.next_prices[run] * weight + penalty + self.stumps[run].added[outside][item] * unit
                added = min(added, value)
            anchor.values[outside] = added + (
                self.whole.loss - threshold.inside.loss if outside else threshold.inside.loss
            )
        value = self.first_cost + anchor.values[0] + anchor.values[1]
        if value < self.limit_for(threshold.n_inside):
            self.best = Best(value, self.run, threshold.n_inside)
        return anchor

    cdef Cost limit_for(self, Index n_inside) noexcept nogil:
        """A tie goes to the earlier threshold, if ties are being settled."""
        return self.best.value + (self.settles_ties and self.run == self.best.run and n_inside < self.best.n_inside)


cdef inline void add(Sums* total, const Sums* more) noexcept nogil:
    total[0] = Sums(total.weight + more.weight, total.loss + more.loss, total.stake + more.stake)


cdef inline Anchor untried(Cost stake) noexcept nogil:
    cdef Anchor anchor
    anchor.stake, anchor.values[0], anchor.values[1] = stake, 0, 0
    return anchor


cdef inline Index first_above(const Threshold* thresholds, const Interval* interval, Cost stake) noexcept nogil:
    """The interval's first threshold with more than this stake inside, or else its end."""
    cdef Index low = interval.first, high = interval.end, middle
    while low < high:
        middle = low + (high - low) // 2
        if thresholds[middle].inside.stake > stake:
            high = middle
        else:
            low = middle + 1
    return low


cdef inline void share_out(const Interval* intervals, Index n_intervals, Index* shares) noexcept nogil:
    """Give each interval one place in the batch, and the other places to those with the longest parts."""
    cdef Index neediest, i, _place
    cdef double longest, part
    for i in range(n_intervals):
        shares[i] = 1
    for _place in range(n_intervals, BATCH):
        neediest, longest = NONE, 0
        for i in range(n_intervals):
            part = <double>(intervals[i].end - intervals[i].first - shares[i]) / (shares[i] + 1)
            if part > longest:
                neediest, longest = i, part
        if neediest != NONE:
            shares[neediest] += 1
