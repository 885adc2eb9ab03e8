#include "pool/mixer.h"

#include <float.h>

void dn_mixer_move(dn_mixer *mixer, dn_storage *storage) {
    DN_MOVE(storage, mixer->probabilities, storage->room.classes, 0);
}

void dn_mixer_archive(dn_mixer *mixer, dn_archive *archive) {
    dn_archive_within(archive, mixer->trust, DN_MIXER_SEATS, 0.0f, DN_MIXER_MOST_TRUST);
    dn_archive_within(archive, &mixer->gradient_energy, 1, 0.0f, FLT_MAX);
}
