#include "learners/stream/mixer.h"

#include <float.h>
#include <math.h>

void dn_mixer_seat(dn_mixer *mixer, const bool taken[DN_MIXER_SEATS]) {
    float members = 0.0f;
    for (size_t seat = 0; seat < DN_MIXER_SEATS; seat++)
        members += mixer->taken[seat] = taken[seat];
    for (size_t seat = 0; seat < DN_MIXER_SEATS; seat++)
        mixer->trust[seat] = taken[seat] ? 1.0f / members : 0.0f;
}

float dn_mixer_probability(float opinion, size_t classes) {
    float probability = (expf(opinion) - 1.0f) * DN_MIXER_FLOOR_TIMES_CLASSES / (float)classes;
    return probability < 1.0f ? probability : 1.0f;
}

void dn_mixer_move(dn_mixer *mixer, dn_storage *storage) {
    DN_MOVE(storage, mixer->probabilities, storage->room.classes, 0);
}

void dn_mixer_serialise(dn_mixer *mixer, dn_state *state) {
    dn_state_capacity(state, "capacity", DN_MIXER_SEATS);
    dn_state_within(state, "weights", mixer->trust, DN_MIXER_SEATS, 0.0f, DN_MIXER_MOST_TRUST);
    dn_state_within(state, "gradient_energy", &mixer->gradient_energy, 1, 0.0f, FLT_MAX);
}
