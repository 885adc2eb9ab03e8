/* What the particle swarms share (Rakitianskaia and Engelbrecht 2012, sections 2 and 4.3):
 * neighbourhoods, the velocity update, memory that is re-evaluated after a change, and sentries.
 * Updates are synchronous, and a slice is one particle's evaluation. A kind of swarm supplies its
 * dn_swarm_rules. */
#ifndef DN_SWARM_H
#define DN_SWARM_H

#include "papers/trainers/trainer.h"

#define DN_SWARM_SETTINGS                                                                          \
    "initial_range", "particles", "inertia", "cognitive", "social", "max_velocity", "topology",    \
        "sentries", "sentry_threshold"

enum dn_swarm_setting {
    DN_PARTICLES = 1,
    DN_INERTIA,
    DN_COGNITIVE,
    DN_SOCIAL,
    DN_MAX_VELOCITY,
    DN_TOPOLOGY,
    DN_SENTRIES,
    DN_SENTRY_THRESHOLD,
    DN_OWN_SETTINGS, /* where a kind's own settings start */
};

enum dn_topology { DN_VON_NEUMANN, DN_RING, DN_STAR };

typedef struct dn_swarm_rules {
    void (*move)(dn_trainer *swarm);      /* gives every particle its next position */
    void (*diversify)(dn_trainer *swarm); /* optional: at a change, before the re-evaluation */
} dn_swarm_rules;

dn_trainer_needs dn_swarm_needs(const double *settings);
size_t dn_swarm_slices(const dn_trainer *swarm, const dn_objective *objective);
dn_trainer_pass dn_swarm_respond, dn_swarm_iterate;

/* The rest of a dn_trainer_kind, after its name and settings. */
#define DN_SWARM(move, diversify)                                                                  \
    dn_swarm_needs, dn_swarm_slices, dn_swarm_respond, dn_swarm_iterate, &(const dn_swarm_rules) { \
        move, diversify                                                                            \
    }

static inline size_t dn_swarm_size(const dn_trainer *swarm) {
    return swarm->needs.points / 2;
}

/* Particle i has point i as its position, step i as its velocity, and this personal best, whose
 * value is score i. */
static inline float *dn_swarm_personal_best(const dn_trainer *swarm, size_t particle) {
    return dn_trainer_point(swarm, dn_swarm_size(swarm) + particle);
}

/* Whether a particle is among a `share` of the swarm that is spread evenly through it. */
static inline bool dn_swarm_among(size_t particle, double share) {
    return (int)((int)(particle + 1) * share + 1e-9) > (int)((int)particle * share + 1e-9);
}

/* Whether the particle's position is its personal best, as it is after an improvement. */
bool dn_swarm_is_at_best(const dn_trainer *swarm, size_t particle);
/* The best personal best in a particle's neighbourhood. */
const float *dn_swarm_leader(const dn_trainer *swarm, size_t particle);
/* Gives a particle a random position as its personal best, and no velocity. */
void dn_swarm_restart(dn_trainer *swarm, size_t particle);
/* Pulls the velocity towards the personal and the neighbourhood best (equation 2). */
void dn_swarm_attract(dn_trainer *swarm, size_t particle);
/* Clamps the velocity (equation 3) and adds it to the position. */
void dn_swarm_fly(dn_trainer *swarm, size_t particle);

/* Vectors are padded with zeros, and stay so. A `key` seeds the call's random numbers. */
typedef struct dn_swarm_kernels {
    void (*attract)(size_t size, uint64_t key, float inertia, float cognitive, float social,
                    const float *position, const float *own, const float *leader, float *velocity);
    void (*fly)(size_t size, float max_velocity, float *velocity, float *position);
    /* A point at `distance` from the centre, in a uniformly random direction. */
    void (*scatter)(size_t size, uint64_t key, float distance, const float *centre, float *point);
    float (*squared_distance)(size_t size, const float *a, const float *b);
    /* Adds strength x (a - b) to a's velocity, and takes it from b's. */
    void (*repel)(size_t size, float strength, const float *a, const float *b, float *a_velocity,
                  float *b_velocity);
    /* Draws each weight from the parents' interval, widened by half on either side. With the
     * chance `rate` it then gains Gaussian noise of standard deviation `scale`. */
    void (*breed)(size_t size, uint64_t key, float rate, float scale, const float *a,
                  const float *b, float *child);
} dn_swarm_kernels;
DN_DECLARE_KERNELS(dn_swarm_kernels)

#endif
