#include "pipeline/output/surveys.h"

#include <stdlib.h>

#include "io/sinks/event_value.h"

bool port_ends_survey(const output_port *from)
{
    return !from->port->is_read && events_name_transmitters(&from->stream);
}

static json_t *describe_value(iqf_field_type type, iqf_value value)
{
    char buffer[EVENT_VALUE_SIZE];
    if (type == IQF_FIELD_TEXT || type == IQF_FIELD_UTC)
        return json_text_or_null(event_value_text(buffer, type, value));
    return is_whole_number(type) ? json_integer(value.integer) : json_number_or_null(value.real);
}

static json_t *describe_transmitter(const transmitter *t)
{
    iqf_value values[TRANSMITTER_FIELDS];
    transmitter_values(t, values);
    json_t *row = json_object();
    for (int f = 0; f < TRANSMITTER_FIELDS; f++) {
        const iqf_field *field = &transmitter_fields[f];
        if (json_object_set_new(row, field->name, describe_value(field->type, values[f])) != 0) {
            json_decref(row);
            return NULL;
        }
    }
    return row;
}

static json_t *describe_survey(const output_port *from)
{
    transmitter_list list = {0};
    if (transmitters_list(&from->transmitters, &list) != IQF_OK)
        return NULL;
    json_t *rows = json_array();
    for (size_t i = 0; i < list.count; i++)
        json_list_add(&rows, describe_transmitter(&list.items[i]));
    free(list.items);
    return json_pack("{s:s, s:i, s:I, s:o}", "stage", from->port->node->id, "channels",
                     from->stream.channels, "forgotten_events",
                     (json_int_t)from->transmitters.forgotten_events, "transmitters", rows);
}

json_t *describe_surveys(const outputs *o)
{
    json_t *surveys = json_array();
    for (size_t i = 0; i < o->port_count; i++)
        if (port_ends_survey(o->ports[i]))
            json_list_add(&surveys, describe_survey(o->ports[i]));
    return surveys;
}
