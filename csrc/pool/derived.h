/* Dense inputs that members derive from a row, such as a category's mean target.
 *
 * They are scaled and viewed like features, and the dense members cannot tell the two apart. Both
 * may appear at any time and a member's arrays only grow at their end, so the dense inputs lie in
 * the order in which they appeared. A row keeps DN_DERIVED_CACHE floats for each derived input: its
 * views, then its value. */
#ifndef DN_POOL_DERIVED_H
#define DN_POOL_DERIVED_H

#include "pool/inputs.h"

enum { DN_DERIVED_CACHE = DN_VIEWS + 1 };

typedef struct dn_derived {
    size_t id_count;     /* over all members */
    size_t count;        /* of the inputs that have appeared */
    uint32_t *places;    /* per id: 1 + its place among them, or 0 */
    uint32_t *ids;       /* per place */
    uint32_t *positions; /* per place: its index among all dense inputs; they rise */
    dn_scaler scaler;
    dn_inputs inputs;
} dn_derived;

typedef struct dn_derived_workspace {
    double *values; /* indexed by `places`, so the first is only written */
    float *scaled, *views;
    dn_inputs_workspace inputs;
    float *merged; /* the views of all dense inputs */
} dn_derived_workspace;

/* Reserves the scalers for a storage's room. It changes no behaviour. */
dn_status dn_derived_reserve(dn_derived *derived, dn_shape room);
void dn_derived_move(dn_derived *derived, dn_storage *storage);
void dn_derived_make_workspace(const dn_derived *derived, dn_derived_workspace *workspace,
                               dn_storage *storage);
/* Appends an input to the dense ones, of which `features` are not derived. */
void dn_derived_add(dn_derived *derived, size_t id, size_t features);
void dn_derived_release(dn_derived *derived);
void dn_derived_serialise(dn_derived *derived, size_t features, dn_state *state);

/* Marks every value as missing, before the members derive theirs. */
void dn_derived_clear(const dn_derived *derived, dn_derived_workspace *workspace);
/* Writes the workspace's values, and their views, to a row's cache. */
void dn_derived_view(const dn_derived *derived, dn_derived_workspace *workspace, float *cache);
/* Gives the views of all dense inputs. */
const float *dn_derived_merge(const dn_derived *derived, const float *cache, size_t features,
                              const float *feature_views, dn_derived_workspace *workspace);
/* Writes the unscaled values of the first `count` dense inputs. */
void dn_derived_values(const dn_derived *derived, const float *cache, const double *features,
                       size_t count, double *values);
/* Moves the statistics past a row. */
void dn_derived_advance(dn_derived *derived, const float *cache, bool fresh,
                        dn_derived_workspace *workspace);

#endif
