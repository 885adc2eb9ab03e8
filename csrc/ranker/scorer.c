/* The learner behind StreamRanker: the log odds of a click, with their variance.
 *
 * It is the sparse linear model (pool/sparse/linear.h) on the terms of a visit's context, those of
 * a candidate, and every pair of one from each side. Each pair of sources has a prior of its own,
 * whose width is learned, so pairs that do not matter fade out.
 *
 * A shown item is one row that holds both sides. Its classes are 0 for silence and 1 for a click.
 */
#include "ranker/ranker.h"

#include <math.h>

#include "pool/sparse/linear.h"

/* Clicks are rare, so gradients are small, and the scales' energies start small to match. */
#define OWN_PRIOR ((dn_prior){{0.2f, 0.1f, 0.03f, 0.01f}, {0.1f, 0.1f, 0.1f, 0.1f}})
#define PAIR_PRIOR ((dn_prior){{0.15f, 0.03f, 0.02f, 0.01f}, {0.05f, 0.05f, 0.05f, 0.05f}})
#define BIAS_SCALE 1.5f /* wide, so that the bias and not the other terms learns the base rate */
/* A click that comes after its row was learned is lost, and a ranker has few to spare. */
#define LEAST_HEARD 0.98f
/* About what a model keeps beside its learner, and beside the structs of its columns and fields. */
#define MODEL_BYTES 30000.0
#define MODEL_BYTES_PER_INPUT 400.0

/* How many of each side's sources, and of its terms in one row, take part in pairs. */
enum { CONTEXT_ROOM = 128, CANDIDATE_ROOM = 32 };
enum { PRIORS = DN_MOST_SOURCES + CANDIDATE_ROOM * CONTEXT_ROOM };
static const size_t ROOM[] = {[DN_CANDIDATE] = CANDIDATE_ROOM, [DN_CONTEXT] = CONTEXT_ROOM};

typedef struct scorer {
    dn_learner learner;
    uint64_t seed, updates;
    dn_table table;

    uint8_t sides[DN_MOST_SOURCES];
    /* Each side's sources are numbered from 1 as they are first learned. 0 means not yet. */
    uint32_t numbers[DN_MOST_SOURCES];
    size_t numbered[2];
    /* Those of the sources, and then those of the pairs as [candidate's number][context's]. */
    dn_prior priors[PRIORS];
} scorer;

/* A visit's candidates share many terms, such as a category. So their terms are gathered, and each
 * distinct one is scored once, together with its pairs. */
enum { MOST_DISTINCT = 256, MOST_USES = 1024, BUCKETS = 4 * MOST_DISTINCT };

typedef struct term_use {
    dn_score *score;
    float linear, embedded;
    uint32_t distinct;
} term_use;

typedef struct workspace {
    dn_terms terms;
    dn_term block[DN_MOST_TERMS], batch[DN_MOST_TERMS];
    /* Each side's terms that are to be paired. */
    dn_term halves[2][CONTEXT_ROOM];
    size_t half_counts[2];

    dn_term distinct[MOST_DISTINCT]; /* at a value of 1 */
    term_use uses[MOST_USES];
    size_t distinct_count, use_count;
    uint8_t latest[BUCKETS]; /* by hash: a term's place among the distinct ones, or a stale one */
} workspace;

static linear_model linear_of(const scorer *self) {
    return (linear_model){&self->table, (dn_prior *)self->priors, (uint32_t)self->updates,
                          UINT32_MAX, 1.0f};
}

static size_t pair_source(size_t candidate_number, size_t context_number) {
    return DN_MOST_SOURCES + (candidate_number - 1) * CONTEXT_ROOM + context_number - 1;
}

/* Adds terms to the output or, when `learning`, moves them as the output says. */
DN_INLINE void use_terms(const scorer *self, dn_term *terms, size_t count, bool learning,
                         dn_sparse_output *output) {
    const linear_model model = linear_of(self);
    dn_terms_find(terms, count, &self->table);
    if (!learning) {
        linear_add(model, terms, count, 1, output);
        return;
    }
    linear_learn(model, terms, count, 1, output, 1.0f);
    for (dn_term *term = terms; term < terms + count; term++)
        if (!term->slot) linear_learn_new(model, term, 1, output);
}

static dn_terms *start_listing(const scorer *self, workspace *work) {
    work->terms = (dn_terms){.block = work->block,
                             .columns = self->learner.features,
                             .pairs_codes = true,
                             .time_columns = self->learner.time_columns};
    return &work->terms;
}

static bool is_paired(const scorer *self, const dn_term *term) {
    return self->numbers[term->source] && self->sides[term->source] != DN_UNPAIRED &&
           term->embedded != 0.0f;
}

/* Writes the pairs of a candidate's term with the context, and gives their count. */
static size_t list_pairs(const scorer *self, const workspace *work, const dn_term *term,
                         dn_term *pairs) {
    const size_t number = self->numbers[term->source];
    if (!number || self->sides[term->source] != DN_CANDIDATE) return 0;
    const dn_term *context = work->halves[DN_CONTEXT];
    for (size_t i = 0; i < work->half_counts[DN_CONTEXT]; i++)
        dn_term_set_pair(&pairs[i], term, &context[i],
                         pair_source(number, self->numbers[context[i].source]));
    return work->half_counts[DN_CONTEXT];
}

/* Goes through a row's own terms, and then through its pairs. With `numbering`, it first numbers
 * the sources that the row is the first to show, while there is room. */
DN_INLINE void use_row(scorer *self, const dn_row *row, bool numbering, bool learning,
                       dn_sparse_output *output) {
    workspace *work = row->workspace;
    work->half_counts[DN_CANDIDATE] = work->half_counts[DN_CONTEXT] = 0;
    dn_terms *terms = start_listing(self, work);
    for (bool first = true; !terms->is_last; first = false) {
        dn_terms_list(terms, row, first);
        for (const dn_term *term = work->block; term < work->block + terms->count; term++) {
            const size_t source = term->source, side = self->sides[source];
            if (numbering && !self->numbers[source] && source >= DN_SOURCE_FEATURES &&
                term->embedded != 0.0f && side != DN_UNPAIRED && self->numbered[side] < ROOM[side])
                self->numbers[source] = (uint32_t)++self->numbered[side];
            if (is_paired(self, term) && work->half_counts[side] < ROOM[side])
                work->halves[side][work->half_counts[side]++] = *term;
        }
        use_terms(self, work->block, terms->count, learning, output);
    }
    for (size_t i = 0, count = 0; i < work->half_counts[DN_CANDIDATE]; i++) {
        count += list_pairs(self, work, &work->halves[DN_CANDIDATE][i], work->batch + count);
        if (i + 1 < work->half_counts[DN_CANDIDATE] && count + CONTEXT_ROOM <= DN_MOST_TERMS)
            continue;
        use_terms(self, work->batch, count, learning, output);
        count = 0;
    }
}

static dn_score score_of(const dn_sparse_output *output) {
    return (dn_score){quad_sum(quad_load(output->parts)), variance_of(output)};
}

/* Scores a whole row, or a context alone, whose terms stay in the workspace for its candidates. */
static dn_score score_row(const dn_learner *learner, const dn_row *context) {
    workspace *work = context->workspace;
    dn_sparse_output output = {0};
    work->distinct_count = work->use_count = 0;
    use_row((scorer *)learner, context, false, false, &output);
    return score_of(&output);
}

static dn_score score_found(const scorer *self, const dn_term *terms, size_t count) {
    dn_sparse_output output = {0};
    linear_add(linear_of(self), terms, count, 1, &output);
    return score_of(&output);
}

/* Adds the gathered terms to their candidates' scores. The table is searched for a whole batch at
 * once, so that many cache misses overlap. */
static void score_gathered(const scorer *self, workspace *work) {
    dn_score own[MOST_DISTINCT], paired[MOST_DISTINCT];
    for (size_t first = 0, end = 0; first < work->distinct_count; first = end) {
        size_t starts[MOST_DISTINCT + 1], count = 0;
        for (; end < work->distinct_count && count + work->half_counts[DN_CONTEXT] < DN_MOST_TERMS;
             end++) {
            const dn_term *term = &work->distinct[end];
            work->batch[starts[end] = count] = *term;
            count += 1 + list_pairs(self, work, term, work->batch + count + 1);
        }
        starts[end] = count;
        dn_terms_find(work->batch, count, &self->table);
        for (size_t i = first; i < end; i++) {
            own[i] = score_found(self, work->batch + starts[i], 1);
            paired[i] =
                score_found(self, work->batch + starts[i] + 1, starts[i + 1] - starts[i] - 1);
        }
    }
    for (const term_use *use = work->uses; use < work->uses + work->use_count; use++) {
        const dn_score a = own[use->distinct], b = paired[use->distinct];
        use->score->mean += use->linear * a.mean + use->embedded * b.mean;
        use->score->variance +=
            use->linear * use->linear * a.variance + use->embedded * use->embedded * b.variance;
    }
    work->distinct_count = work->use_count = 0;
}

static void gather_candidate(const scorer *self, const dn_row *candidate, dn_score *score) {
    workspace *work = candidate->workspace;
    dn_terms *terms = start_listing(self, work);
    size_t halves = 0;
    for (bool first = true; !terms->is_last; first = false) {
        dn_terms_list(terms, candidate, first);
        /* The bias, which comes first, counts with the context. */
        for (const dn_term *term = work->block + first; term < work->block + terms->count; term++) {
            if (work->distinct_count == MOST_DISTINCT || work->use_count == MOST_USES)
                score_gathered(self, work);
            uint8_t *place = &work->latest[term->hash % BUCKETS];
            if (*place >= work->distinct_count || work->distinct[*place].hash != term->hash) {
                *place = (uint8_t)work->distinct_count++;
                work->distinct[*place] = (dn_term){
                    .hash = term->hash, .linear = 1.0f, .embedded = 1.0f, .source = term->source};
            }
            const bool has_pairs = is_paired(self, term) && halves++ < CANDIDATE_ROOM;
            work->uses[work->use_count++] =
                (term_use){score, term->linear, has_pairs ? term->embedded : 0.0f, *place};
        }
    }
}

/* Makes the context's row from one side's record. Whatever the encoder has to say about a record is
 * left for when the shown item is observed. */
static dn_status present(const dn_model *model, dn_context *context, const dn_record *record) {
    const dn_status status = dn_model_encode(model, context, record);
    if (status) return status;
    dn_row *row = &context->row;
    const size_t features = model->learner->features;
    dn_screen_apply(&model->screen, features, context->encoded.raw, row->raw);
    dn_scale(model->scaler.centre, model->scaler.factor, features, row->raw, row->scaled);
    row->tokens = context->encoded.tokens;
    row->token_count = context->encoded.token_count;
    return DN_OK;
}

/* The random numbers follow from the seed, the key and the time, so they need no state, and a visit
 * that is delivered twice draws the same ones. Without a time, the count of rows stands in. */
static dn_random random_for(const dn_model *model, dn_key key, double time) {
    uint64_t moment = model->seen;
    if (!isnan(time)) memcpy(&moment, &time, sizeof moment);
    const uint64_t visit = dn_hash_pair(dn_hash_pair(key.high, key.low), moment);
    return dn_random_seeded(dn_hash_pair(((const scorer *)model->learner)->seed, visit));
}

/* The chance of a click within the time-out, which allows for the clicks that are still to come. */
static double chance_of(const dn_model *model, dn_context *context, double log_odds) {
    const double click = 1.0 / (1.0 + exp(-log_odds));
    if (model->learner->classes < 2) return click;
    double *prediction = context->prediction;
    prediction[0] = 1.0 - click, prediction[1] = click;
    dn_silence_correct(model->silence, &model->delays, model->learner, context);
    return prediction[1] / (prediction[0] + prediction[1]);
}

dn_status dn_visit_rank(const dn_model *model, dn_context *context, const dn_record *records,
                        const dn_key *key, dn_visit *visit) {
    const scorer *self = (const scorer *)model->learner;
    dn_score *scores = DN_ALLOC(dn_score, visit->count), base = {0};
    double *weights = DN_ALLOC(double, visit->count);
    context->predicted_at = 0;
    dn_status status = scores && weights ? present(model, context, records) : DN_NO_MEMORY;
    if (!status) base = score_row(model->learner, &context->row);
    for (size_t i = 0; i < visit->count && !status; i++)
        if (!(status = present(model, context, records + 1 + i)))
            gather_candidate(self, &context->row, &scores[i]);
    if (!status) {
        score_gathered(self, context->row.workspace);
        dn_random random = key ? random_for(model, *key, visit->time) : (dn_random){0};
        dn_policy_choose(scores, visit->count, visit->shown, key ? &random : NULL, weights,
                         visit->indices, visit->probabilities);
        for (size_t i = 0; i < visit->shown; i++)
            visit->chances[i] =
                chance_of(model, context, base.mean + scores[visit->indices[i]].mean);
    }
    dn_free(scores);
    dn_free(weights);
    return status;
}

static void predict(dn_learner *learner, dn_row *row, double *prediction) {
    const float click = logistic(score_row(learner, row).mean);
    for (size_t class = 0; class < learner->classes; class++)
        prediction[class] = class ? click : 1.0f - click;
}

static void learn(dn_learner *learner, const dn_row *row, dn_target target, bool fresh) {
    (void)fresh;
    scorer *self = (scorer *)learner;
    dn_sparse_output output = {0};
    use_row(self, row, true, false, &output);
    const float click = logistic(score_of(&output).mean);
    linear_plan(&output, target.weight * ((float)(target.label != 0) - click),
                target.weight * dn_at_least(click * (1.0f - click), LEAST_CURVATURE));
    use_row(self, row, false, true, &output);
    self->updates++;
}

/* It rises in steps, since a table that must shrink is rebuilt. */
static double bytes_beside_table(dn_shape shape) {
    const double columns = (double)dn_padded(shape.features),
                 fields = (double)dn_padded(shape.fields);
    return MODEL_BYTES + sizeof(scorer) +
           columns * (MODEL_BYTES_PER_INPUT + DN_SCREEN_FEATURE_BYTES) +
           fields * (MODEL_BYTES_PER_INPUT + sizeof(dn_token_drift));
}

static double table_budget(const dn_learner *learner, dn_shape shape) {
    if (!learner->most_bytes) return DN_TABLE_DEFAULT_BYTES;
    return fmin(learner->most_bytes, DN_MAX_MODEL_BYTES) - bytes_beside_table(shape);
}

static double bytes(const dn_learner *learner, dn_shape shape) {
    return bytes_beside_table(shape) + dn_table_budgeted(0, 1, table_budget(learner, shape));
}

static double held_bytes(const dn_learner *learner) {
    return sizeof(scorer) + dn_table_bytes(&((const scorer *)learner)->table);
}

static bool knows_token(const dn_learner *learner, uint64_t hash) {
    return dn_table_find(&((const scorer *)learner)->table, hash);
}

static void forget(dn_learner *learner, uint64_t hash) {
    dn_table_forget(&((scorer *)learner)->table, hash);
}

static dn_status grow(dn_learner *learner, dn_shape shape) {
    dn_table_reshape(&((scorer *)learner)->table, 0, 1, table_budget(learner, shape));
    return DN_OK;
}

static dn_status create_workspace(const dn_learner *learner, dn_shape shape, void **made) {
    (void)learner, (void)shape;
    return (*made = DN_ALLOC(workspace, 1)) ? DN_OK : DN_NO_MEMORY;
}

static void serialise(dn_learner *learner, dn_state *state) {
    scorer *self = (scorer *)learner;
    const size_t sources = dn_source_count(learner->fields, learner->features);
    dn_state_u64(state, "seed", &self->seed);
    dn_state_u64(state, "updates", &self->updates);
    dn_state_count(state, "context_sources", &self->numbered[DN_CONTEXT], CONTEXT_ROOM);
    dn_state_count(state, "candidate_sources", &self->numbered[DN_CANDIDATE], CANDIDATE_ROOM);
    dn_state_indices(state, "numbers", self->numbers, sources, CONTEXT_ROOM + 1);
    for (size_t i = 0; i < sources; i++)
        dn_state_require(state, self->sides[i] == DN_UNPAIRED ||
                                    self->numbers[i] <= self->numbered[self->sides[i]]);
    dn_priors_serialise(self->priors, sources, state);
    for (size_t number = 1; number <= self->numbered[DN_CANDIDATE]; number++)
        dn_priors_serialise(&self->priors[pair_source(number, 1)], self->numbered[DN_CONTEXT],
                            state);
    dn_state_enter(state, "table");
    dn_table_serialise(&self->table, 1, state);
    dn_state_leave(state);
}

static void destroy(dn_learner *learner) {
    dn_table_release(&((scorer *)learner)->table);
    dn_free(learner);
}

static const dn_learner_methods METHODS = {
    .bytes = bytes,
    .held_bytes = held_bytes,
    .knows_token = knows_token,
    .forget = forget,
    .grow = grow,
    .create_workspace = create_workspace,
    .destroy_workspace = dn_free,
    .predict = predict,
    .learn = learn,
    .serialise = serialise,
    .destroy = destroy,
};

dn_status dn_scorer_create(uint64_t seed, double max_bytes, dn_learner **learner) {
    scorer *self = DN_ALLOC(scorer, 1);
    if (!self) return DN_NO_MEMORY;
    self->learner = (dn_learner){.methods = &METHODS,
                                 .task = DN_CLASSIFY,
                                 .takes_tokens = true,
                                 .least_heard = LEAST_HEARD,
                                 .most_bytes = max_bytes};
    self->seed = seed;
    grow(&self->learner, (dn_shape){0});
    for (size_t i = 0; i < PRIORS; i++)
        self->priors[i] = i < DN_MOST_SOURCES ? OWN_PRIOR : PAIR_PRIOR;
    self->priors[DN_SOURCE_BIAS].scale[0] = BIAS_SCALE;
    *learner = &self->learner;
    return DN_OK;
}

void dn_scorer_set_field(dn_learner *learner, size_t field, dn_side side) {
    memset(((scorer *)learner)->sides + dn_field_source(field), (int)side, DN_FIELD_SOURCES);
}

void dn_scorer_set_column(dn_learner *learner, size_t column, dn_side side, bool has_field) {
    if (column >= DN_SPARSE_COLUMNS) return;
    uint8_t *sides = ((scorer *)learner)->sides + dn_column_source(column);
    memset(sides, (int)side, DN_COLUMN_SOURCES);
    if (has_field) sides[DN_FINE_SOURCE] = DN_UNPAIRED;
}
