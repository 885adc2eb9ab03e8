/* The screen's rules. */
#include "row/screen.h"

#include <math.h>
#include <string.h>

enum {
    MOST_FAR_VALUES = 4, /* kept for a continuous column; one more, and the nearest is ordinary */
    SHARING_COLUMNS = 3,
    TRIAL_HITS = 12, /* after which a value that displaced the ordinary ones is accepted */
    OUTAGE_RUN = 8,  /* a continuous column that repeats a far value this often is stuck */
    COMMON_HITS = 5, /* among a column's first values */
    PATIENCE = 32,   /* known values in a row, after which a discrete column skips its look-ups */
    REVIEW_ROWS = 1024,
};

/* Gaps from the ordinary range of a continuous column, in widths of that range. */
#define FAR_GAP 2.0
#define CODE_GAP 1.0 /* less will do for a likely code */
#define SHARED_GAP 4.0
#define MOVED_GAP 0.5
#define SPOILT_DEVIATION 4.0 /* a young scaler soon outgrows less */

/* A few values say little about a range, so there a far value is one of another magnitude. */
#define FAR_RATIO 50.0
#define CODE_RATIO 4.0
#define LEAST_CODE 99.0

#define LEVEL_SHARE 0.05
#define REVIEWED_DEVIATIONS 12.0
#define SETTLED_ROWS 500.0
#define SHRUNK_RATIO 4.0
#define CALM_FORGETTING 1.002 /* per block */

typedef enum repute { UNKNOWN, POSSIBLE_CODE, LIKELY_CODE } repute;

/* Rows of nines, and the limits of integer types. */
static repute convention(double value) {
    static const double nines[] = {9, 99, 99.9, 99.99, 999, 999.9, 999.99, 9999.9, 9999.99};
    static const double limits[] = {127,        128,    255,        32767,  32768, 65535,
                                    0x1p31 - 1, 0x1p31, 0x1p32 - 1, 0x1p63, 0x1p64};
    const double size = fabs(value);
    bool listed = value == -1.0;
    for (size_t i = 0; i < sizeof nines / sizeof *nines; i++)
        listed |= (size == nines[i]) | (size == (float)nines[i]);
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        listed |= size == limits[i];
    for (double power = 1e4; power <= size + 1 && power < 1e16; power *= 10)
        listed |= size == power - 1;
    if (!listed || value == 9 || value == 128 || value == 32768) return UNKNOWN;
    return value >= 9999 || value <= -99 ? LIKELY_CODE : POSSIBLE_CODE;
}

static repute repute_of(const dn_screen *screen, double value) {
    for (size_t i = 0; i < DN_SCREEN_SHARED && screen->shared_columns[i]; i++)
        if (screen->shared[i] == value && screen->shared_columns[i] >= SHARING_COLUMNS)
            return fabs(value) >= LEAST_CODE ? LIKELY_CODE : POSSIBLE_CODE;
    return convention(value);
}

/* How far a value lies outside a range; negative within it. */
static double gap(double value, double low, double high) {
    return value < low ? low - value : value - high;
}

static double magnitude(double low, double high) {
    return -low > high ? -low : high;
}

static bool is_far(double value, double low, double high, bool continuous) {
    if (continuous) return gap(value, low, high) > FAR_GAP * (high - low);
    return low < high && fabs(value) >= LEAST_CODE &&
           fabs(value) > FAR_RATIO * magnitude(low, high);
}

static bool is_code(const dn_screen *screen, double value, double low, double high,
                    bool continuous) {
    const bool other_sign = value < 0.0 && low >= 0.0, empty = low > high;
    bool apart = continuous ? gap(value, low, high) > CODE_GAP * (high - low)
                            : empty || fabs(value) > CODE_RATIO * magnitude(low, high);
    if (!apart && !other_sign) return false;
    switch (repute_of(screen, value)) {
    case LIKELY_CODE:
        return true;
    case POSSIBLE_CODE:
        if (!continuous) return is_far(value, low, high, false);
        /* Among whole numbers, -1 may just be the next one down. */
        return gap(value, low, high) > MOVED_GAP * (high - low) || high != floor(high);
    default:
        return false;
    }
}

/* The index of a value, or `count`. */
static size_t find(const dn_screen_column *column, double value) {
    size_t index = 0;
    while (index < column->count && column->values[index].value != value)
        index++;
    return index;
}

static bool in_range(const dn_screen_column *column, double value) {
    return value >= column->low && value <= column->high;
}

double dn_screen_judge(const dn_screen *screen, size_t feature, double value) {
    const dn_screen_column *column = &screen->columns[feature];
    const double low = column->low, high = column->high;
    if (in_range(column, value)) return value;
    if (is_code(screen, value, low, high, column->continuous)) return NAN;
    if (find(column, value) == column->count) return value;
    double room = MOVED_GAP * (high - low);
    return value < low ? fmax(value, low - room) : fmin(value, high + room);
}

void dn_screen_set_bounds(dn_screen *screen, size_t feature) {
    const dn_screen_column *column = &screen->columns[feature];
    double low = column->low, high = column->high;
    /* A flag's bounds are swapped, so that only its two values pass and a third one is noticed. */
    if (!column->continuous && column->count <= 2 && low <= high)
        low = column->high, high = column->low;
    else if (column->on_trial || low > high || (!column->continuous && column->patience))
        low = high = NAN; /* every value is checked */
    screen->safe_low[feature] = low;
    screen->safe_high[feature] = high;
}

/* Of the table's values, those from `first` to `last` are ordinary. Says whether that one stands
 * apart from them. A common zero is part of what the column measures. */
static bool stands_apart(const dn_screen *screen, const dn_screen_column *column, size_t index,
                         size_t first, size_t last) {
    const dn_screen_value *entry = &column->values[index];
    const double low = column->values[first].value, high = column->values[last].value;
    if (is_code(screen, entry->value, low, high, column->continuous)) return true;
    if (entry->accepted || (entry->value == 0.0 && entry->hits >= COMMON_HITS)) return false;
    return is_far(entry->value, low, high, column->continuous);
}

/* The present row is not measured either, since its value may be the code. */
static void restart(dn_screen *screen, dn_scaler *scaler, size_t feature) {
    dn_scaler_restart(scaler, feature);
    screen->measured[feature] = NAN;
    screen->block_sum[feature] = screen->block_steps[feature] = 0.0;
    screen->columns[feature].last_block = screen->columns[feature].calmest_block = 0.0;
}

/* Finds the ordinary range in a table of all values, by leaving out as many as stand apart, up to
 * two at each end. */
static void split_table(dn_screen *screen, dn_scaler *scaler, size_t feature) {
    dn_screen_column *column = &screen->columns[feature];
    const size_t count = column->count;
    size_t first = 0, last = count - 1;
    for (size_t below = 0; below <= 2; below++) {
        for (size_t above = 0; above <= 2 && below + above < count; above++) {
            size_t end = count - 1 - above;
            if (end - below < last - first &&
                (!below || stands_apart(screen, column, below - 1, below, end)) &&
                (!above || stands_apart(screen, column, end + 1, below, end)))
                first = below, last = end;
        }
    }
    const double low = column->values[first].value, high = column->values[last].value;
    bool narrowed = column->low <= column->high && (low > column->low || high < column->high);
    if (narrowed && sqrt(scaler->variance[feature]) > SPOILT_DEVIATION * (high - low))
        restart(screen, scaler, feature);
    column->low = low;
    column->high = high;
}

static void include(dn_screen_column *column, double value) {
    if (value < column->low) column->low = value;
    if (value > column->high) column->high = value;
}

/* Leaves in a continuous column's table only what is still far. */
static void prune(dn_screen_column *column) {
    size_t kept = 0;
    for (size_t i = 0; i < column->count; i++)
        if (is_far(column->values[i].value, column->low, column->high, true))
            column->values[kept++] = column->values[i];
    column->count = (uint8_t)kept;
}

static void admit_nearest(dn_screen_column *column) {
    const dn_screen_value *nearest = NULL;
    for (const dn_screen_value *at = column->values; at < column->values + column->count; at++)
        if (!nearest || at->confirmed < nearest->confirmed ||
            (at->confirmed == nearest->confirmed &&
             gap(at->value, column->low, column->high) <
                 gap(nearest->value, column->low, column->high)))
            nearest = at;
    include(column, nearest->value);
}

static void add_value(dn_screen *screen, dn_scaler *scaler, size_t feature, double value) {
    dn_screen_column *column = &screen->columns[feature];
    const double before = scaler->latest[feature];
    /* Two far values in a row that lie close together are a new level. */
    const bool level = fabs(value - before) < LEVEL_SHARE * gap(before, column->low, column->high);
    if (column->continuous && (level || !is_far(value, column->low, column->high, true))) {
        include(column, value);
    } else {
        size_t index = column->count++;
        for (; index && column->values[index - 1].value > value; index--)
            column->values[index] = column->values[index - 1];
        column->values[index] = (dn_screen_value){.value = value, .hits = 1};
        if (!column->continuous) {
            column->continuous = column->count == DN_SCREEN_VALUES;
            column->patience = PATIENCE;
            split_table(screen, scaler, feature);
        } else if (column->count > MOST_FAR_VALUES) {
            admit_nearest(column);
        }
    }
    if (column->continuous) prune(column);
}

/* Counts one more column that has this far value. Enough of them make it a code. */
static void share(dn_screen *screen, double value) {
    size_t index = 0;
    while (index < DN_SCREEN_SHARED - 1 && screen->shared[index] != value)
        index++;
    uint32_t before = screen->shared[index] == value ? screen->shared_columns[index] : 0;
    memmove(screen->shared + 1, screen->shared, index * sizeof *screen->shared);
    memmove(screen->shared_columns + 1, screen->shared_columns, index * sizeof before);
    screen->shared[0] = value;
    screen->shared_columns[0] = before + (before < SHARING_COLUMNS);
    screen->newly_shared |= before == SHARING_COLUMNS - 1;
}

/* Takes a new code out of the columns that had too few values to tell. */
static void purge(dn_screen *screen, dn_scaler *scaler) {
    for (size_t feature = 0; feature < screen->features; feature++) {
        dn_screen_column *column = &screen->columns[feature];
        if (column->continuous || !column->count) continue;
        if (column->count > 1) {
            split_table(screen, scaler, feature);
            dn_screen_set_bounds(screen, feature);
        } else if (repute_of(screen, column->low) == LIKELY_CODE) {
            dn_screen_clear(screen, feature);
            restart(screen, scaler, feature);
        }
    }
}

/* Ends a trial: the far values that have repeated are no change of level or unit. */
static void confirm_repeated(dn_screen *screen, dn_screen_column *column) {
    column->on_trial = false;
    column->previous = column->witness = NAN;
    for (dn_screen_value *at = column->values; at < column->values + column->count; at++) {
        if (at->confirmed || at->hits < 2 || in_range(column, at->value)) continue;
        at->confirmed = true;
        if ((at->value < 0.0 || at->value >= LEAST_CODE) &&
            gap(at->value, column->low, column->high) > SHARED_GAP * (column->high - column->low))
            share(screen, at->value);
    }
}

static void try_far_value(dn_screen *screen, size_t feature, dn_screen_value *entry) {
    dn_screen_column *column = &screen->columns[feature];
    column->on_trial = true;
    if (entry->value == column->previous) {
        if (column->continuous && ++column->run >= OUTAGE_RUN) confirm_repeated(screen, column);
        return;
    }
    column->previous = entry->value;
    column->run = 1;
    if (++entry->hits <= TRIAL_HITS) return;
    entry->accepted = true;
    include(column, entry->value);
    column->on_trial = false;
    column->previous = column->witness = NAN;
    if (column->continuous) prune(column);
}

double dn_screen_note(dn_screen *screen, dn_scaler *scaler, size_t feature, double value) {
    dn_screen_column *column = &screen->columns[feature];
    const bool ordinary = in_range(column, value);
    if (!ordinary && is_code(screen, value, column->low, column->high, column->continuous)) {
        if (value != column->last_code && repute_of(screen, value) == POSSIBLE_CODE)
            share(screen, column->last_code = value);
        return NAN;
    }

    const size_t index = find(column, value);
    dn_screen_value *entry = index < column->count ? &column->values[index] : NULL;
    if (!entry) {
        add_value(screen, scaler, feature, value);
    } else if (ordinary) {
        entry->hits += entry->hits < COMMON_HITS;
        column->patience -= column->patience > 0;
    } else if (!entry->confirmed) {
        try_far_value(screen, feature, entry);
    }
    if (column->on_trial && in_range(column, value)) {
        column->previous = value;
        if (isnan(column->witness))
            column->witness = value;
        else if (value != column->witness)
            confirm_repeated(screen, column);
    }
    dn_screen_set_bounds(screen, feature);
    return entry && !ordinary ? NAN : value;
}

/* Steps far shorter than in any block lately mean a smaller unit. The block before is left out,
 * since the change may lie within it. */
void dn_screen_end_block(dn_screen *screen, dn_scaler *scaler, size_t feature) {
    dn_screen_column *column = &screen->columns[feature];
    const double sum = screen->block_sum[feature], last = column->last_block;
    const double calmest = column->calmest_block;
    screen->block_sum[feature] = screen->block_steps[feature] = 0.0;
    if (SHRUNK_RATIO * sum < calmest && scaler->count[feature] >= SETTLED_ROWS) {
        restart(screen, scaler, feature);
        dn_screen_clear(screen, feature);
        return;
    }
    /* A scaler that has only just started has no past to compare with. */
    bool is_young = !(calmest > 0.0) || scaler->count[feature] < 3 * DN_SCREEN_BLOCK_STEPS;
    column->calmest_block = is_young ? last : fmin(last, CALM_FORGETTING * calmest);
    column->last_block = sum;
}

/* Ranges only widen, so now and then they are cut back to what the scaler has lately seen. */
static void review(dn_screen *screen, const dn_scaler *scaler) {
    for (size_t feature = 0; feature < screen->features; feature++) {
        dn_screen_column *column = &screen->columns[feature];
        double reach = REVIEWED_DEVIATIONS * sqrt(scaler->variance[feature]);
        double low = fmax(column->low, scaler->centre[feature] - reach);
        double high = fmin(column->high, scaler->centre[feature] + reach);
        if (column->continuous && scaler->count[feature] >= SETTLED_ROWS && low < high) {
            column->low = low;
            column->high = high;
        }
        column->patience = PATIENCE;
        dn_screen_set_bounds(screen, feature);
    }
}

const double *dn_screen_update(dn_screen *screen, dn_scaler *scaler, const double *given) {
    scaler->restarted = false;
    if (!screen->until_review--) {
        screen->until_review = REVIEW_ROWS - 1;
        review(screen, scaler);
    }
    dn_screen_kernels_active()->update(screen, scaler, given);
    if (screen->newly_shared) purge(screen, scaler);
    screen->newly_shared = false;
    return screen->measured;
}
