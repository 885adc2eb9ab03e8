/* Finds the series in a stream, and keeps a record for each.
 *
 * The step is the usual time between a series' targets. The key is the set of categorical columns
 * that tell the series apart. It starts with the named entities, or empty. When targets keep coming
 * for times that their series already has, the column in which those rows differ most is added.
 *
 * All this is on trial. If most targets do not follow an earlier one by a few whole steps, or many
 * still clash, the stream is no panel of series. The search then pauses for as long as the stream
 * has run. */
#ifndef DN_SERIES_PANEL_H
#define DN_SERIES_PANEL_H

#include "features/history.h"
#include "pool/series/forecaster.h"

enum { DN_MOST_SERIES = 1 << 17 };

typedef struct dn_series_record {
    dn_series_pair pair;
    double time;                    /* of its latest target */
    uint32_t values[DN_MAX_FIELDS]; /* the low bits of that row's category in each field, or 0 */
    uint64_t generation;            /* the panel's, or else the record is out of date */
    size_t behind;                  /* targets in a row that were not after `time` */
} dn_series_record;

typedef struct dn_panel {
    dn_entity_table records;
    const dn_entity_settings *entities;
    dn_seasons *seasons;

    double step, origin; /* in seconds; `step` is 0 until it is known */
    double other_step;   /* the commonest gap that does not fit */
    double latest_time;
    float clashes[DN_MAX_FIELDS]; /* how far clashes in which it differed outnumber other targets */

    /* From here on all are whole numbers, of which any value is safe to load. */
    uint64_t generation;  /* counts the changes of step */
    uint64_t other_votes; /* the lead of `other_step` over the gaps that fit */
    uint64_t stamp;       /* which of the row's time stamps is tried */
    uint64_t targets, paused_until;
    uint64_t trial_targets, trial_hits, trial_times, credit;
    uint64_t key, barred, newest; /* a bit per field; `newest` was added to the key last */
    /* After the key has grown, each of its fields must show that it tells two series apart. */
    uint64_t unproven, doubted;
    /* Each field's first value adds nothing to a key's hash, so the series so far keep theirs when
     * the key grows by a field that has not varied. */
    uint64_t first_values[DN_MAX_FIELDS];
} dn_panel;

/* Gives the row's series and fills in `seen`, or gives NULL if it has none to forecast from. */
const dn_series *dn_panel_find(const dn_panel *panel, const dn_learner *learner, const dn_row *row,
                               dn_series_row *seen);
/* For a row whose target has come. Gives NULL unless that moves a series on. */
dn_series_pair *dn_panel_enter(dn_panel *panel, const dn_learner *learner, const dn_row *row,
                               dn_series_row *seen);
/* Erases the series that have this category in their key. */
void dn_panel_forget(dn_panel *panel, uint64_t token);
void dn_panel_serialise(dn_panel *panel, dn_state *state);

/* A pool's, or NULL if it has none. */
const dn_panel *dn_pool_panel(const dn_learner *learner);

#endif
