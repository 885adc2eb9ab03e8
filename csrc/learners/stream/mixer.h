/* The vote: a softmax of the members' log probabilities, each times a learned trust.
 *
 * The trusts follow the gradient of the vote's own log loss. They need not sum to 1, so they set
 * how sure the vote is as well as who is heard, and that calibrates it. */
#ifndef DN_POOL_MIXER_H
#define DN_POOL_MIXER_H

#include "learners/stream/storage.h"
#include "simd/isa.h"

enum { DN_MIXER_SEATS = 8 };

/* A member's opinion of a class is log(1 + probability / floor). The floor limits what one member
 * can veto. A class that came after the row was seen has an opinion of 0. */
#define DN_MIXER_FLOOR_TIMES_CLASSES 0.006f
#define DN_MIXER_MOST_TRUST 8.0f

typedef struct dn_mixer {
    float taken[DN_MIXER_SEATS]; /* 1, or 0 for an empty seat, which is never trusted */
    float trust[DN_MIXER_SEATS];
    float gradient_energy; /* its recent mean, by which steps are normalised */
    float *probabilities;  /* per class, from the last `mix` */
} dn_mixer;

/* Starts with equal trust in the seats that are taken. */
void dn_mixer_seat(dn_mixer *mixer, const bool taken[DN_MIXER_SEATS]);
void dn_mixer_move(dn_mixer *mixer, dn_storage *storage);
void dn_mixer_serialise(dn_mixer *mixer, dn_state *state);

/* The probability behind an opinion. */
float dn_mixer_probability(float opinion, size_t classes);

/* Opinions are laid out as [class][seat]. */
typedef struct dn_mixer_kernels {
    /* Turns probabilities into opinions, in place. */
    void (*form_opinions)(float *opinions, size_t classes);
    void (*mix)(dn_mixer *mixer, const float *opinions, size_t classes);
    /* Follows a `mix` of the same opinions. `updates` counts the calls before this one. */
    void (*learn)(dn_mixer *mixer, const float *opinions, size_t classes, uint32_t label,
                  float weight, float updates);
} dn_mixer_kernels;
DN_DECLARE_KERNELS(dn_mixer_kernels)

#endif
