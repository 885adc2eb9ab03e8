/* The calibrator for `balanced`: it divides each class's probability by that class's recent share
 * of the labels. */
#include "pool/combine/combiner.h"

#define SHARE_ROWS 5000.0f

typedef struct balance {
    dn_part part;
    float *class_mass; /* recent weight per class */
} balance;

static bool init(dn_part *part) {
    return part->pool->settings.balanced;
}

static void move(dn_part *part, dn_shape shape, dn_storage *storage) {
    DN_MOVE(storage, ((balance *)part)->class_mass, storage->room.classes, shape.classes);
}

/* Shares have a floor, or a class that was seen once would win every row. */
static void predict(const dn_part *part, dn_pass *pass, double *prediction, void *workspace) {
    (void)pass, (void)workspace;
    const float *class_mass = ((const balance *)part)->class_mass;
    const size_t classes = part->pool->shape.classes;
    float total = 0.0f;
    for (size_t c = 0; c < classes; c++)
        total += class_mass[c];
    float least = 1.0f + 2.0f * DN_FLOOR * total / (float)classes;
    for (size_t c = 0; c < classes; c++)
        prediction[c] /= class_mass[c] + least;
}

static void learn(dn_part *part, const dn_pass *pass, const dn_update *update, void *workspace) {
    (void)pass, (void)workspace;
    float *class_mass = ((balance *)part)->class_mass;
    for (size_t c = 0; c < part->pool->shape.classes; c++) {
        float mass = class_mass[c] * (1.0f - 1.0f / SHARE_ROWS);
        class_mass[c] = mass > 1e-6f ? mass : 0.0f;
    }
    class_mass[update->outcome.label] += update->weight;
}

static void serialise(dn_part *part, dn_state *state) {
    dn_state_within(state, "class_mass", ((balance *)part)->class_mass, part->pool->shape.classes,
                    0.0f, 1e9f);
}

const dn_output_kind dn_class_balance = {
    .part = {.name = "balance",
             .tasks = 1 << DN_CLASSIFY,
             .size = sizeof(balance),
             .init = init,
             .move = move,
             .serialise = serialise},
    .predict = predict,
    .learn = learn,
};
