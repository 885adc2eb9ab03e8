#include <string.h>

#include "papers/trainers/trainer.h"

#define EACH_TRAINER(apply)                                                                        \
    apply(bp) apply(sbp) apply(rbp) apply(srbp) apply(rpso) apply(rapso) apply(cpso) apply(qpso)   \
        apply(apso) apply(ga) apply(hybrid)

#define DECLARE(name) extern const dn_trainer_kind dn_##name;
EACH_TRAINER(DECLARE)

#define ADDRESS_OF(name) &dn_##name,
static const dn_trainer_kind *const KINDS[] = {EACH_TRAINER(ADDRESS_OF)};

const dn_trainer_kind *dn_trainer_kind_named(const char *name) {
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
        if (strcmp(KINDS[i]->name, name) == 0) return KINDS[i];
    return NULL;
}
