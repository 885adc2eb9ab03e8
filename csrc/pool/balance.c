/* With `balanced`: a last member that divides each class's score by its recent share of the rows.
 */
#include "pool/vote.h"

#define SHARE_ROWS 5000.0f

typedef struct balance {
    dn_member member;
    float *class_mass; /* recent weight per class */
} balance;

static bool init(dn_member *member) {
    member->idle = !member->pool->settings.balanced;
    return true;
}

static void move(dn_member *member, dn_shape shape, dn_storage *storage) {
    DN_MOVE(storage, ((balance *)member)->class_mass, storage->room.classes, shape.classes);
}

/* The vote never quite rules a class out, so shares have a floor above the vote's: else a class
 * that was seen once would win every row. */
static void combine(const dn_member *member, const dn_pass *pass, void *workspace) {
    (void)workspace;
    const float *class_mass = ((const balance *)member)->class_mass;
    const size_t classes = member->pool->shape.classes;
    float total = 0.0f;
    for (size_t c = 0; c < classes; c++)
        total += class_mass[c];
    float least = 1.0f + 2.0f * DN_VOTE_FLOOR_TIMES_CLASSES * total / (float)classes;
    for (size_t c = 0; c < classes; c++)
        pass->prediction[c] /= class_mass[c] + least;
}

static void learn(dn_member *member, const dn_pass *pass, const dn_update *update,
                  void *workspace) {
    (void)pass, (void)workspace;
    float *class_mass = ((balance *)member)->class_mass;
    for (size_t c = 0; c < member->pool->shape.classes; c++) {
        float mass = class_mass[c] * (1.0f - 1.0f / SHARE_ROWS);
        class_mass[c] = mass > 1e-6f ? mass : 0.0f;
    }
    class_mass[update->outcome.label] += update->weight;
}

static void serialise(dn_member *member, dn_state *state) {
    dn_state_within(state, "class_mass", ((balance *)member)->class_mass,
                    member->pool->shape.classes, 0.0f, 1e9f);
}

const dn_member_kind dn_class_balance = {
    .tasks = 1 << DN_CLASSIFY,
    .size = sizeof(balance),
    .init = init,
    .move = move,
    .combine = combine,
    .learn = learn,
    .serialise = serialise,
};
