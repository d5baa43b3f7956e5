/* The sweep, written once over the operations that vectors.h defines. kernels.pxd says what it does.
 *
 * Each item of a vector stands for another first question. A row adds its differences to the running sums of
 * the side that it is on, and a second question may cut wherever the column's value changes. */

/* With two decisions, a cut decides one way below it and the other way above. So only the least and the
 * greatest running sum matter. A sum of 0 stands for no cut at all, which is harmless. */
TARGET CSL_INLINE void KERNEL(sweep_two)(const csl_sweep *sweep, const csl_step *steps, vector limits, vector *best) {
    vector inside = splat(0), outside = inside;
    vector least_in = inside, most_in = inside, least_out = inside, most_out = inside;
    for (const csl_step *step = steps; step < steps + sweep->n_rows; step++) {
        const vector amount = splat(sweep->differences[step->row]), may_cut = splat(step->may_cut);
        const vector added = both(amount, above(limits, splat(sweep->positions[step->row])));
        inside = add(inside, added);
        outside = add(outside, sub(amount, added));
        least_in = least(least_in, both(inside, may_cut));
        most_in = greatest(most_in, both(inside, may_cut));
        least_out = least(least_out, both(outside, may_cut));
        most_out = greatest(most_out, both(outside, may_cut));
    }
    best[0] = least(least_in, sub(inside, most_in));
    best[1] = least(least_out, sub(outside, most_out));
}

TARGET CSL_INLINE void KERNEL(sweep_many)(
    const csl_sweep *sweep, const csl_step *steps, vector limits, const vector *wholes, vector *sums,
    vector *best) {
    const size_t count = sweep->n_differences;
    vector best_in = splat(0), best_out = best_in;
    for (size_t i = 0; i < 2 * count; i++) sums[i] = splat(0);
    for (const csl_step *step = steps; step < steps + sweep->n_rows; step++) {
        const int64_t *differences = sweep->differences + step->row * count;
        const vector is_inside = above(limits, splat(sweep->positions[step->row]));
        vector below_in = splat(0), above_in = below_in, below_out = below_in, above_out = below_in;
        for (size_t i = 0; i < count; i++) {
            const vector amount = splat(differences[i]), added = both(amount, is_inside);
            const vector inside = add(sums[2 * i], added), outside = add(sums[2 * i + 1], sub(amount, added));
            sums[2 * i] = inside;
            sums[2 * i + 1] = outside;
            below_in = least(below_in, inside);
            above_in = least(above_in, sub(wholes[2 * i], inside));
            below_out = least(below_out, outside);
            above_out = least(above_out, sub(wholes[2 * i + 1], outside));
        }
        best_in = least(best_in, both(add(below_in, above_in), splat(step->may_cut)));
        best_out = least(best_out, both(add(below_out, above_out), splat(step->may_cut)));
    }
    best[0] = best_in;
    best[1] = best_out;
}

/* The sum of each difference on either side, and the least of those on each. */
TARGET CSL_INLINE void KERNEL(sum_sides)(const csl_sweep *sweep, vector limits, vector *wholes, vector *best) {
    const size_t count = sweep->n_differences;
    best[0] = best[1] = splat(0);
    for (size_t i = 0; i < count; i++) {
        vector inside = splat(0), whole = inside;
        for (size_t row = 0; row < (size_t)sweep->n_rows; row++) {
            const vector amount = splat(sweep->differences[row * count + i]);
            inside = add(inside, both(amount, above(limits, splat(sweep->positions[row]))));
            whole = add(whole, amount);
        }
        wholes[2 * i] = inside;
        wholes[2 * i + 1] = sub(whole, inside);
        best[0] = least(best[0], wholes[2 * i]);
        best[1] = least(best[1], wholes[2 * i + 1]);
    }
}

TARGET CSL_INLINE void KERNEL(write_sides)(const vector *best, size_t first, csl_sides *sides) {
    item items[WIDTH];
    for (int side = 0; side < 2; side++) {
        store(items, best[side]);
        for (size_t i = 0; i < WIDTH; i++) sides->added[side][first + i] = items[i];
    }
}

TARGET static void KERNEL(sweep)(
    const csl_sweep *sweep, const int32_t *n_inside, csl_sides *deciding, csl_sides *stumps) {
    vector *wholes = (vector *)sweep->wholes, best[2];
    for (size_t first = 0; first < CSL_BATCH; first += WIDTH) {
        item items[WIDTH];
        for (size_t i = 0; i < WIDTH; i++) items[i] = n_inside[first + i];
        const vector limits = load(items);
        KERNEL(sum_sides)(sweep, limits, wholes, best);
        KERNEL(write_sides)(best, first, deciding);
        for (size_t run = 0; run < (size_t)sweep->n_runs; run++) {
            const csl_step *steps = sweep->steps + run * sweep->n_rows;
            if (sweep->n_differences == 1)
                KERNEL(sweep_two)(sweep, steps, limits, best);
            else
                KERNEL(sweep_many)(sweep, steps, limits, wholes, (vector *)sweep->sums, best);
            KERNEL(write_sides)(best, first, &stumps[run]);
        }
    }
}
