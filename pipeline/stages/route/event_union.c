#include "pipeline/stages/route/event_union.h"

#include <math.h>
#include <stdlib.h>

static iqf_value blank_value(iqf_field_type type)
{
    if (type == IQF_FIELD_TEXT)
        return (iqf_value){.text = NULL};
    return type == IQF_FIELD_INTEGER ? (iqf_value){.integer = 0} : (iqf_value){.real = NAN};
}

static iqf_status take(void *state, int input, host_event event, const host_output *output)
{
    const event_union *u = state;
    for (size_t f = 0; f < u->field_count; f++) {
        const int own = u->sources[input * u->field_count + f];
        u->values[f] = own < 0 ? blank_value(u->fields[f].type) : event.values[own];
        if (own >= 0 && is_whole_number(u->in[input].fields[own].type) &&
            !is_whole_number(u->fields[f].type))
            u->values[f].real = (double)event.values[own].integer;
    }
    return output->give(output, (host_event){u->values, event.clip});
}

static iqf_status add_fields(event_union *u, const iqf_stream *in)
{
    for (const iqf_field *field = in->fields; field < in->fields + in->field_count; field++) {
        const iqf_stream so_far = {.field_count = (int)u->field_count, .fields = u->fields};
        const int f = host_find_field(&so_far, field->name);
        if (f < 0) {
            IQF_TRY(iqf_make_room(&u->fields, u->field_count, sizeof *u->fields));
            u->fields[u->field_count++] = *field;
        } else if ((u->fields[f].type == IQF_FIELD_TEXT) != (field->type == IQF_FIELD_TEXT)) {
            return IQF_REFUSE("the column %s is text in one input and a number in another",
                              field->name);
        } else if (u->fields[f].type != field->type) {
            u->fields[f].type = IQF_FIELD_DOUBLE;
        }
    }
    return IQF_OK;
}

/* An integer cannot be blank, so a column that some input lacks becomes a real one. The exception
 * is the channel, which is 0 where there is only one. */
static void find_sources(event_union *u, int input)
{
    for (size_t f = 0; f < u->field_count; f++) {
        iqf_field *field = &u->fields[f];
        const int own = host_find_field(&u->in[input], field->name);
        u->sources[input * u->field_count + f] = own;
        if (own < 0 && is_whole_number(field->type) && !text_equal(field->name, "channel"))
            field->type = IQF_FIELD_DOUBLE;
    }
}

static bool have_same_band(const iqf_stream *a, const iqf_stream *b)
{
    bool is_same = a->rate_hz == b->rate_hz && a->channels == b->channels;
    for (int c = 0; is_same && c < a->channels; c++)
        is_same = a->offset_hz[c] == b->offset_hz[c];
    return is_same;
}

/* The union is never a log, since two inputs can have rows of the same name and time. */
static void add_roles(event_union *u, int input)
{
    const iqf_stream *in = &u->in[input];
    for (size_t f = 0; f < u->field_count; f++) {
        const int own = u->sources[input * u->field_count + f];
        if (own >= 0 && u->field_roles[f] == ROLE_NONE)
            u->field_roles[f] = stream_role(in, own);
    }
    if (in->roles->meteor_kinds)
        u->roles.meteor_kinds = in->roles->meteor_kinds;
    u->roles.has_several_bands |= in->roles->has_several_bands || !have_same_band(in, u->in);
}

iqf_status event_union_plan(event_union *u, const iqf_stream *in, stage_plan *plan)
{
    static const host_stage on_host = {take};
    iqf_stream *out = plan->out;
    u->in = in;
    for (int i = 0; i < plan->input_count; i++) {
        IQF_TRY(add_fields(u, &in[i]));
        out->has_clips &= in[i].has_clips && in[i].clip_lead_s == out->clip_lead_s;
        if (in[i].channels > out->channels) {
            out->channels = in[i].channels;
            out->offset_hz = in[i].offset_hz;
        }
    }
    u->sources = iqf_calloc(plan->input_count * u->field_count, sizeof *u->sources);
    u->values = iqf_calloc(u->field_count, sizeof *u->values);
    u->field_roles = iqf_calloc(u->field_count, sizeof *u->field_roles);
    if (!u->sources || !u->values || !u->field_roles)
        return IQF_FAILED;
    u->roles = (event_roles){u->field_roles, (int)u->field_count, .has_several_stages = true};
    for (int i = 0; i < plan->input_count; i++) {
        find_sources(u, i);
        add_roles(u, i);
    }
    out->roles = &u->roles;
    out->fields = u->fields;
    out->field_count = (int)u->field_count;
    plan->host = &on_host;
    return IQF_OK;
}

void event_union_free(event_union *u)
{
    free(u->fields);
    free(u->sources);
    free(u->values);
    free(u->field_roles);
}
