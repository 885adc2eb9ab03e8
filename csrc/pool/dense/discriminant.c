#include "pool/dense/discriminant.h"

#include <string.h>

#include "pool/inputs.h"

enum { COVARIANCE_ROWS = 2000, MEAN_ROWS = 200 };
#define INVERT_EVERY 16

typedef struct discriminant_workspace {
    float levels[DN_DISCRIMINANT_INPUTS];
} discriminant_workspace;

static bool init(dn_part *part) {
    part->columns = 1;
    part->for_late_labels = true;
    return true;
}

static void move_matrix(const dn_discriminant *old, float **matrix, size_t rows, size_t kept,
                        size_t stride, dn_storage *storage) {
    const float *from = *matrix;
    DN_TAKE(storage, *matrix, rows * stride);
    for (size_t row = 0; row < kept && !storage->failed; row++)
        memcpy(*matrix + row * stride, from + row * old->stride, old->dimensions * sizeof *from);
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    dn_discriminant *self = (dn_discriminant *)part;
    const size_t room = dn_min(storage->room.features, DN_DISCRIMINANT_INPUTS),
                 stride = dn_padded(room), classes = storage->room.classes;
    move_matrix(self, &self->covariance, room, self->dimensions, stride, storage);
    move_matrix(self, &self->precision, room, self->dimensions, stride, storage);
    move_matrix(self, &self->means, classes, shape.classes, stride, storage);
    move_matrix(self, &self->weights, classes, shape.classes, stride, storage);
    DN_MOVE(storage, self->counts, classes, shape.classes);
    DN_MOVE(storage, self->biases, classes, shape.classes);
    self->stride = stride;
}

static void grow(dn_part *part, dn_shape before, dn_shape after) {
    (void)before;
    ((dn_discriminant *)part)->dimensions = dn_min(after.features, DN_DISCRIMINANT_INPUTS);
}

static float *levels_of(const dn_discriminant *self, const dn_pass *pass,
                        discriminant_workspace *workspace) {
    for (size_t i = 0; i < self->dimensions; i++)
        workspace->levels[i] = pass->views[i * DN_VIEWS + DN_VIEW_LEVEL];
    return workspace->levels;
}

static void predict(const dn_part *part, const dn_pass *pass, void *workspace) {
    const dn_discriminant *self = (const dn_discriminant *)part;
    if (self->rows && part->pool->shape.features <= DN_DISCRIMINANT_INPUTS)
        dn_discriminant_kernels_active()->predict(self, levels_of(self, pass, workspace),
                                                  dn_columns(part, pass->row));
}

static void solve_all(dn_discriminant *self) {
    for (size_t c = 0; c < self->part.pool->shape.classes; c++)
        dn_discriminant_kernels_active()->solve(self, c);
}

static bool learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace) {
    const dn_discriminant_kernels *kernels = dn_discriminant_kernels_active();
    dn_discriminant *self = (dn_discriminant *)part;
    if (part->pool->shape.features > DN_DISCRIMINANT_INPUTS) return false;
    const uint32_t label = update->outcome.label;
    float *offset = levels_of(self, pass, workspace), *mean = self->means + label * self->stride;
    const float count = self->counts[label] += self->counts[label] < MEAN_ROWS;
    for (size_t i = 0; i < self->dimensions; i++) {
        offset[i] -= mean[i];
        mean[i] = (mean[i] + offset[i] / count + 2.0f) - 2.0f; /* the rounding stops denormals */
    }
    if (count > 1.0f) {
        self->rows = dn_min(self->rows + 1, COVARIANCE_ROWS);
        kernels->follow(self, offset, 1.0f / (float)self->rows);
    }
    if (part->pool->updates % INVERT_EVERY) {
        kernels->solve(self, label);
    } else {
        kernels->invert(self);
        solve_all(self);
    }
    return false;
}

static void serialise_matrix(const dn_discriminant *self, dn_state *state, const char *name,
                             float *matrix, size_t rows, float limit) {
    for (size_t row = 0; row < rows; row++)
        dn_state_within(state, name, matrix + row * self->stride, self->dimensions, -limit, limit);
}

static void serialise(dn_part *part, dn_state *state) {
    dn_discriminant *self = (dn_discriminant *)part;
    const size_t classes = part->pool->shape.classes;
    dn_state_count(state, "rows", &self->rows, COVARIANCE_ROWS);
    serialise_matrix(self, state, "covariance", self->covariance, self->dimensions,
                     8 * DN_VIEW_LIMIT * DN_VIEW_LIMIT);
    serialise_matrix(self, state, "precision", self->precision, self->dimensions,
                     1.0f / DN_DISCRIMINANT_RIDGE);
    serialise_matrix(self, state, "means", self->means, classes, DN_VIEW_LIMIT);
    dn_state_within(state, "counts", self->counts, classes, 0.0f, MEAN_ROWS + 1);
    if (state->loading && state->status == DN_OK) solve_all(self);
}

const dn_member_kind dn_discriminant_analysis = {
    .part = {.name = "discriminant",
             .tasks = 1 << DN_CLASSIFY,
             .size = sizeof(dn_discriminant),
             .workspace_size = sizeof(discriminant_workspace),
             .init = init,
             .move = move,
             .grow = grow,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
