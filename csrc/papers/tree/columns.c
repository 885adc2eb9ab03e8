#include "papers/tree/columns.h"

enum { PROBES = 9 };

/* Picks a column's pivot from a few rows. A poor pivot costs time, but gives the same tree. */
static dn_column probe_column(const dn_examples *batch, size_t feature) {
    double sorted[PROBES] = {0};
    size_t known = 0, missing = 0;
    for (size_t row = 0; row < batch->count; row += batch->count / PROBES + 1) {
        double raw = batch->rows[row * batch->stride + feature];
        if (isnan(raw)) {
            missing++;
            continue;
        }
        size_t place = known++;
        for (; place && sorted[place - 1] > raw; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = raw;
    }
    return (dn_column){sorted[known / 2], missing > known ? NAN : sorted[known / 2], 0};
}

/* Lists each column's rows that differ from its pivot, reading the batch in memory order. */
static void gather_rows(const dn_examples *batch, uint32_t *differing, dn_column *columns,
                        dn_entry *lists) {
    for (uint32_t row = 0; row < batch->count; row++) {
        const double *raw = batch->rows + row * batch->stride;
        size_t count = 0;
        for (uint32_t feature = 0; feature < batch->features; feature++) {
            differing[count] = feature;
            count += memcmp(&raw[feature], &columns[feature].pivot, sizeof *raw) != 0;
        }
        for (size_t i = 0; i < count; i++) {
            dn_column *column = &columns[differing[i]];
            lists[differing[i] * batch->count + column->count++] =
                (dn_entry){.key = dn_column_key(column, raw[differing[i]]), .row = row};
        }
    }
}

/* Radix sort, over only those bytes in which keys differ. */
static void sort_entries(dn_entry *entries, size_t count, dn_entry *spare) {
    uint32_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= entries[i].key ^ entries[0].key;
    dn_entry *from = entries, *to = spare;
    for (int shift = 0; shift < 32; shift += 8) {
        if (!(differing >> shift & 0xFF)) continue;
        uint32_t place[256] = {0};
        for (size_t i = 0; i < count; i++)
            place[from[i].key >> shift & 0xFF]++;
        for (uint32_t digit = 0, before = 0; digit < 256; digit++) {
            uint32_t here = place[digit];
            place[digit] = before;
            before += here;
        }
        for (size_t i = 0; i < count; i++)
            to[place[from[i].key >> shift & 0xFF]++] = from[i];
        dn_entry *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != entries) memcpy(entries, from, count * sizeof *entries);
}

static size_t make_runs(const dn_column *column, uint32_t feature, dn_entry *list, dn_entry *runs) {
    uint32_t pivot = dn_column_key(column, column->pivot);
    size_t count = 0, below = 0;
    for (const dn_entry *at = list; at < list + column->count; at++) {
        runs[count] = (dn_entry){2 * feature + (at->key > pivot), at->key, at->row};
        count += at->key != pivot;
        below += at->key < pivot;
    }
    sort_entries(runs, count, list);
    for (size_t low = below, high = count; low < high--; low++) {
        dn_entry lower = runs[low], higher = runs[high];
        runs[low] = (dn_entry){higher.run, ~higher.key, higher.row};
        runs[high] = (dn_entry){lower.run, ~lower.key, lower.row};
    }
    return count;
}

size_t dn_sort_columns(const dn_examples *batch, dn_entry *spare, uint32_t *features,
                       dn_column *columns, dn_entry *entries) {
    for (size_t feature = 0; feature < batch->features; feature++)
        columns[feature] = probe_column(batch, feature);
    gather_rows(batch, features, columns, spare);
    size_t total = 0;
    for (uint32_t feature = 0; feature < batch->features; feature++)
        total +=
            make_runs(&columns[feature], feature, spare + feature * batch->count, entries + total);
    return total;
}
