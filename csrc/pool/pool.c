/* Making and growing a pool, and sharing out its budget of bytes. */
#include <string.h>

#include "model/model.h"
#include "pool/assembly.h"

/* Under a budget, buffers of rows are halved until all but the tables fits in this share of it. */
#define SHARE_BESIDE_TABLES 0.6

/* What the model keeps beside its learner: the scaler, live scores, names and working rows. */
#define MODEL_BYTES (sizeof(dn_model) + 4000.0)
#define MODEL_BYTES_PER_INPUT 400.0

#define EACH_PART(part, self) for (dn_part *const *at_ = (self)->parts, *part; (part = *at_); at_++)

static bool is_needed(const dn_part *part, dn_shape shape) {
    return part->present || !part->kind->is_needed || part->kind->is_needed(part, shape);
}

static size_t inputs_of(const dn_part *part, dn_shape shape) {
    return part->most_inputs && is_needed(part, shape) ? part->kind->count_inputs(part, shape) : 0;
}

/* The inputs at a model's shape: all of them, or only those with views. */
static size_t count_inputs(const dn_pool *self, dn_shape shape, bool all) {
    size_t count = shape.features;
    EACH_PART(part, self) {
        count += dn_min(inputs_of(part, shape), all ? SIZE_MAX : part->viewed_inputs);
    }
    return count;
}

static dn_storage empty_storage(const dn_pool *self, dn_shape shape, unsigned halvings) {
    const dn_shape viewed = {count_inputs(self, shape, false), shape.classes, shape.fields};
    return dn_storage_for(viewed, count_inputs(self, shape, true), halvings);
}

static bool is_present_shape(const dn_pool *self, dn_shape shape) {
    return self->row_floats && !memcmp(&shape, &self->model_shape, sizeof shape);
}

/* A row's cache ends with the last input in use. */
static size_t row_cache_size(const dn_learner *learner, dn_shape shape) {
    const dn_pool *self = (const dn_pool *)learner;
    if (is_present_shape(self, shape)) return self->row_floats;
    size_t size = learner->cache_per_row;
    EACH_PART(part, self) {
        if (inputs_of(part, shape)) size = part->input_offset + inputs_of(part, shape);
    }
    return size;
}

static size_t feature_cache_size(const dn_learner *learner, dn_shape shape) {
    const dn_pool *self = (const dn_pool *)learner;
    return DN_VIEWS * (is_present_shape(self, shape) ? self->base.shape.features
                                                     : count_inputs(self, shape, false));
}

static void move_copy(const dn_part *part, void *copy, dn_storage *storage) {
    memcpy(copy, part, part->kind->size);
    if (part->kind->move)
        part->kind->move(copy, part->present ? part->pool->shape : (dn_shape){0}, storage);
}

/* All that a pool and one workspace take, but for the tables. */
static double fixed_bytes(const dn_pool *self, dn_shape shape, unsigned halvings) {
    dn_storage counter = empty_storage(self, shape, halvings);
    counter.failed = true;
    counter.bytes = sizeof *self + sizeof(dn_pool_workspace);
    EACH_PART(part, self) {
        _Alignas(64) unsigned char scratch[DN_MOST_PART_BYTES];
        counter.bytes += (double)(part->kind->size + sizeof counter + 4 * part->most_inputs);
        if (!is_needed(part, shape)) continue;
        move_copy(part, scratch, &counter);
        counter.bytes += (double)part->kind->workspace_size;
        if (part->kind->make_workspace) part->kind->make_workspace(part, scratch, &counter);
    }
    return counter.bytes;
}

/* How a pool spends its budget. It follows from the shape alone. */
typedef struct plan {
    unsigned halvings;
    double bytes_per_share; /* for the tables */
    double bytes;           /* the most that it then takes; above the budget if nothing fits */
} plan;

/* Divides bytes among the tables. One that reaches a cap of its own leaves the rest to the others.
 */
static double bytes_per_share(const dn_pool *self, dn_shape shape, double left, double shares) {
    const double even = left / shares;
    EACH_PART(part, self) {
        const dn_table_calls *table = part->kind->table;
        if (!table || !is_needed(part, shape)) continue;
        const double cap = table->most_bytes(part, shape, DN_MAX_MODEL_BYTES);
        if (cap < table->share * even) left -= cap, shares -= table->share;
    }
    return shares > 1e-3 ? left / shares : even;
}

static plan plan_for(const dn_pool *self, dn_shape shape) {
    const double budget = self->base.settings.max_bytes;
    const dn_shape room = dn_storage_for(shape, 0, 0).room;
    const double beside =
        MODEL_BYTES + MODEL_BYTES_PER_INPUT * (double)(room.features + room.fields) +
        (double)(room.features * DN_SCREEN_FEATURE_BYTES) +
        (double)(shape.fields * sizeof(dn_token_drift) + shape.classes * DN_SERVED_CLASS_BYTES) +
        (double)(room.classes * self->base.learner.cache_per_class * sizeof(float));
    double shares = 0.0;
    EACH_PART(part, self) {
        if (part->kind->table && is_needed(part, shape)) shares += part->kind->table->share;
    }
    for (unsigned halvings = 0;; halvings++) {
        const double fixed = (budget ? beside : 0.0) + fixed_bytes(self, shape, halvings);
        const double left =
            (budget && budget < DN_MAX_MODEL_BYTES ? budget : DN_MAX_MODEL_BYTES) - fixed;
        plan found = {halvings, shares ? bytes_per_share(self, shape, left, shares) : 0.0, fixed};
        EACH_PART(part, self) {
            const dn_table_calls *table = part->kind->table;
            if (table && is_needed(part, shape))
                found.bytes += table->most_bytes(part, shape, table->share * found.bytes_per_share);
        }
        const bool fits =
            found.bytes <= budget && (!shares || fixed <= SHARE_BESIDE_TABLES * budget);
        if (!budget || fits || halvings == DN_MOST_HALVINGS) return found;
    }
}

static double bytes(const dn_learner *learner, dn_shape shape) {
    return plan_for((const dn_pool *)learner, shape).bytes;
}

static double held_bytes(const dn_learner *learner) {
    const dn_pool *self = (const dn_pool *)learner;
    double held = fixed_bytes(self, self->model_shape, plan_for(self, self->model_shape).halvings);
    EACH_PART(part, self) {
        if (part->kind->table && part->present) held += part->kind->table->held_bytes(part);
    }
    return held;
}

static bool knows_token(const dn_learner *learner, uint64_t hash) {
    EACH_PART(part, (const dn_pool *)learner) {
        const dn_table_calls *table = part->kind->table;
        if (table && table->holds && part->present && table->holds(part, hash)) return true;
    }
    return false;
}

static void forget(dn_learner *learner, uint64_t hash) {
    EACH_PART(part, (dn_pool *)learner) {
        const dn_table_calls *table = part->kind->table;
        if (table && table->forget && part->present) table->forget(part, hash);
    }
}

dn_status dn_pool_move(dn_pool *self, size_t first, size_t end, dn_shape shape, unsigned halvings) {
    const dn_storage wanted = empty_storage(self, shape, halvings);
    dn_part *copies[DN_MOST_PARTS] = {0};
    dn_storage moved[DN_MOST_PARTS];
    bool failed = dn_inputs_reserve(self->inputs, wanted.room.features) != DN_OK;
    for (size_t i = first; i < end && !failed; i++) {
        const dn_part *part = self->parts[i];
        if (!is_needed(part, shape) || dn_storage_same_size(&self->storages[i], &wanted)) continue;
        moved[i] = wanted;
        if ((copies[i] = dn_alloc(1, part->kind->size))) move_copy(part, copies[i], &moved[i]);
        failed = !copies[i] || moved[i].failed;
    }
    for (size_t i = first; i < end; i++) {
        if (!copies[i]) continue;
        if (failed) {
            dn_storage_release(&moved[i], &self->storages[i]);
        } else {
            dn_storage_release(&self->storages[i], &moved[i]);
            self->storages[i] = moved[i];
            memcpy(self->parts[i], copies[i], copies[i]->kind->size);
        }
        dn_free(copies[i]);
    }
    return failed ? DN_NO_MEMORY : DN_OK;
}

void dn_pool_list_active(dn_pool *self) {
    uint8_t count = 0;
    for (dn_stage stage = 0; stage < DN_STAGES; stage++) {
        for (uint8_t i = 0; i < self->count; i++) {
            const dn_part *part = self->parts[i];
            const bool waits = part->for_late_labels && !self->base.late;
            if (self->stages[i] == stage && part->present && !waits) self->active[count++] = i;
        }
        self->starts[stage + 1] = count;
    }
}

static dn_status grow(dn_learner *learner, dn_shape shape) {
    dn_pool *self = (dn_pool *)learner;
    dn_pool_base *base = &self->base;
    const plan planned = plan_for(self, shape);
    const dn_status status = dn_pool_move(self, 0, self->count, shape, planned.halvings);
    if (status != DN_OK) return status;

    /* New inputs go after all earlier ones, so that members' arrays only grow at their end. */
    base->inputs += shape.features - base->row_columns - base->withheld;
    base->row_columns = shape.features;
    EACH_PART(part, self) {
        while (!part->is_withheld && part->inputs < inputs_of(part, shape))
            part->positions[part->inputs++] = (uint32_t)base->inputs++;
    }
    EACH_PART(part, self) {
        if (!part->is_withheld) continue;
        base->withheld = part->inputs = inputs_of(part, shape);
        for (size_t i = 0; i < part->inputs; i++)
            part->positions[i] = (uint32_t)base->inputs++;
    }
    dn_inputs_arrange(self->inputs, self->parts);
    const dn_shape before = base->shape;
    base->shape = (dn_shape){count_inputs(self, shape, false), shape.classes, shape.fields};
    self->row_floats = row_cache_size(learner, shape);
    self->model_shape = shape;
    EACH_PART(part, self) {
        const dn_shape from = part->present ? before : (dn_shape){0};
        if (!(part->present = is_needed(part, shape))) continue;
        if (part->kind->table)
            part->table_budget = part->kind->table->share * planned.bytes_per_share;
        if (part->kind->grow) part->kind->grow(part, from, base->shape);
    }
    dn_pool_list_active(self);
    return DN_OK;
}

static void destroy_workspace(void *pointer) {
    dn_storage_release(&((dn_pool_workspace *)pointer)->storage, NULL);
    dn_free(pointer);
}

static dn_status create_workspace(const dn_learner *learner, dn_shape shape, void **made) {
    const dn_pool *self = (const dn_pool *)learner;
    dn_pool_workspace *workspace = DN_ALLOC(dn_pool_workspace, 1);
    if (!workspace) return DN_NO_MEMORY;
    dn_storage *storage = &workspace->storage;
    *storage = empty_storage(self, shape, 0);
    for (size_t i = 0; i < self->count; i++) {
        const dn_part *part = self->parts[i];
        if (!part->kind->workspace_size || !is_needed(part, shape)) continue;
        void *own = workspace->own[i] =
            dn_storage_keep(storage, 1, part->kind->workspace_size, NULL);
        if (own && part->kind->make_workspace) part->kind->make_workspace(part, own, storage);
    }
    if (storage->failed) {
        destroy_workspace(workspace);
        return DN_NO_MEMORY;
    }
    *made = workspace;
    return DN_OK;
}

/* Appends a part, and gives it its floats in a row's caches. */
static dn_status add_part(dn_pool *self, const dn_listed_part *listed) {
    dn_pool_base *base = &self->base;
    const dn_part_kind *kind = listed->kind;
    dn_part *part = dn_alloc(1, kind->size);
    if (!part) return DN_NO_MEMORY;
    *part = (dn_part){.kind = kind, .pool = base};
    if (!kind->init(part)) {
        dn_free(part);
        return DN_OK;
    }
    self->stages[self->count] = listed->stage;
    self->parts[self->count++] = part;
    if (dn_max(kind->size, kind->workspace_size) > DN_MOST_PART_BYTES) return DN_TOO_LARGE;

    if (part->most_inputs && !(part->positions = DN_ALLOC(uint32_t, part->most_inputs)))
        return DN_NO_MEMORY;
    part->row_offset = base->learner.cache_per_row;
    part->field_offset = base->learner.cache_per_field;
    base->learner.cache_per_row += part->row_floats;
    base->learner.cache_per_field += part->field_floats;
    if (listed->stage == DN_SPARSE) self->sparse = part;
    if (listed->stage == DN_COMBINER) self->combiner = (dn_combiner *)part;
    if (listed->stage == DN_INPUTS) self->inputs = (dn_inputs *)part;
    if (listed->stage == DN_TARGETS) self->targets = part;
    return DN_OK;
}

/* The two tasks' kinds of one part share a name. */
static bool is_ablated(const dn_pool_base *base, const dn_part_kind *kind) {
    for (size_t i = DN_POOL_SWITCHES; dn_pool_ablation(i); i++)
        if (base->settings.without >> i & 1 && !strcmp(dn_pool_ablation(i), kind->name))
            return true;
    return false;
}

/* Appends the columns of the stages from `first` to `last`, after one for the combiner. */
static bool add_columns(dn_pool *self, dn_stage first, dn_stage last) {
    dn_pool_base *base = &self->base;
    base->columns[base->column_count++] = (dn_column){&self->combiner->part, DN_CORRECTION};
    for (size_t i = 0; i < self->count; i++) {
        dn_part *part = self->parts[i];
        if (self->stages[i] < first || self->stages[i] > last) continue;
        if (base->column_count + part->columns >= DN_MOST_COLUMNS) return false;
        part->first_column = base->column_count;
        for (size_t left = part->columns; left; left--)
            base->columns[base->column_count++] =
                (dn_column){part, left > part->corrections ? part->output : DN_CORRECTION};
    }
    return true;
}

static dn_status assemble(dn_pool *self) {
    dn_pool_base *base = &self->base;
    for (size_t i = 0; dn_listed_parts[i].kind; i++) {
        const dn_part_kind *kind = dn_listed_parts[i].kind;
        if (is_ablated(base, kind) || !(kind->tasks >> base->settings.task & 1)) continue;
        const dn_status status = add_part(self, &dn_listed_parts[i]);
        if (status != DN_OK) return status;
    }
    if (!add_columns(self, DN_DENSE, DN_DENSE)) return DN_TOO_LARGE;
    base->dense_end = base->column_count;
    if (!add_columns(self, DN_FEATURES, DN_SPARSE)) return DN_TOO_LARGE;
    size_t offset = base->learner.cache_per_row, per_class = base->column_count;
    EACH_PART(part, self) {
        part->input_offset = offset;
        offset += part->most_inputs;
        part->class_offset = per_class;
        per_class += part->class_floats;
    }
    base->learner.cache_per_class = dn_max(dn_padded(base->column_count), per_class);
    if (!(self->storages = DN_ALLOC(dn_storage, self->count))) return DN_NO_MEMORY;
    return grow(&base->learner, (dn_shape){0});
}

static void destroy(dn_learner *learner) {
    dn_pool *self = (dn_pool *)learner;
    if (self->inputs) dn_inputs_release(self->inputs);
    for (size_t i = 0; i < self->count; i++) {
        if (self->parts[i]->kind->table) self->parts[i]->kind->table->release(self->parts[i]);
        if (self->storages) dn_storage_release(&self->storages[i], NULL);
        dn_free(self->parts[i]->positions);
        dn_free(self->parts[i]);
    }
    dn_free(self->storages);
    dn_free(self);
}

double dn_pool_least_bytes(const dn_learner *learner) {
    return bytes(learner, (dn_shape){1, learner->task == DN_CLASSIFY ? 2 : 1, 1});
}

dn_status dn_pool_create(const dn_pool_settings *settings, dn_learner **learner) {
    static const dn_learner_methods methods = {.bytes = bytes,
                                               .held_bytes = held_bytes,
                                               .knows_token = knows_token,
                                               .forget = forget,
                                               .grow = grow,
                                               .row_cache_size = row_cache_size,
                                               .feature_cache_size = feature_cache_size,
                                               .create_workspace = create_workspace,
                                               .destroy_workspace = destroy_workspace,
                                               .predict = dn_pool_predict,
                                               .advance = dn_pool_advance,
                                               .learn = dn_pool_learn,
                                               .report = dn_pool_report,
                                               .serialise = dn_pool_serialise,
                                               .destroy = destroy};
    dn_pool *self = DN_ALLOC(dn_pool, 1);
    if (!self) return DN_NO_MEMORY;
    self->base = (dn_pool_base){.learner = {.methods = &methods,
                                            .task = settings->task,
                                            .cache_per_row = DN_POOL_ROW_FLOATS,
                                            .takes_tokens = true,
                                            .most_bytes = settings->max_bytes},
                                .settings = *settings,
                                .doubt_unit = 1.0f};
    const dn_status status = assemble(self);
    if (status == DN_OK)
        *learner = &self->base.learner;
    else
        destroy(&self->base.learner);
    return status;
}
