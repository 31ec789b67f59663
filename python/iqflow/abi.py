"""The declarations of iqflow.h and iqflow_types.h that the package uses."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_void_p,
)
from typing import Any

OK, FAILED, INVALID = range(3)
SAMPLES, FRAMES, EVENTS = range(3)
FIELD_INTEGER, FIELD_DOUBLE, FIELD_FLOAT, FIELD_TEXT, FIELD_UTC, FIELD_BOOLEAN = range(6)
LOG_NOTE, LOG_WARNING = range(2)
CPU = -1  # in place of a GPU's number


class Field(Structure):
    _fields_ = (("name", c_char_p), ("type", c_int))


class Axis(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("unit", c_char_p),
        ("dimension", c_int),
        ("count", c_int64),
        ("first", c_double),
        ("step", c_double),
    )


class Stream(Structure):
    _fields_ = (
        ("kind", c_int),
        ("channels", c_int),
        ("is_complex", c_bool),
        ("rate_hz", c_double),
        ("offset_hz", POINTER(c_double)),
        ("input_rate_hz", c_double),
        ("input_freq_hz", c_double),
        ("input_utc_ns", c_int64),
        ("start_sample", c_double),
        ("step_samples", c_double),
        ("bins", c_int64),
        ("first_bin_hz", c_double),
        ("bin_hz", c_double),
        ("unit", c_char_p),
        ("field_count", c_int),
        ("fields", POINTER(Field)),
        ("segment", c_int64),
        ("time_offset_s", c_double),
        ("has_complex_bins", c_bool),
        ("axis_count", c_int64),
        ("axes", POINTER(Axis)),
        ("has_clips", c_bool),
        ("clip_lead_s", c_double),
        ("was_real", c_bool),
        ("has_dc_offset", c_bool),
        ("is_retuned", c_bool),
        ("roles", c_void_p),
        ("is_recording", c_bool),
    )


class Clip(Structure):
    _fields_ = (("samples", c_void_p), ("count", c_int64), ("rate_hz", c_double))


class Block(Structure):
    _fields_ = (
        ("stream", POINTER(Stream)),
        ("first", c_int64),
        ("count", c_int64),
        ("data", c_void_p),
        ("stride", c_int64),
        ("end_sample", c_double),
        ("values", c_void_p),
        ("is_silence", c_bool),
        ("clips", POINTER(Clip)),
        ("device_data", c_void_p),
        ("device_stride", c_int64),
    )


Receiver = CFUNCTYPE(c_int, c_void_p, POINTER(Block))
Progress = CFUNCTYPE(None, c_void_p, c_char_p)
FlawHandler = CFUNCTYPE(None, c_void_p, c_char_p, c_int64, c_int64)
LogHandler = CFUNCTYPE(None, c_void_p, c_int, c_char_p)
_Json = POINTER(c_char_p)

# Each function's result, and then its arguments.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "iqf_version": (c_char_p,),
    "iqf_last_error": (c_char_p,),
    "iqf_set_log_handler": (None, LogHandler, c_void_p),
    "iqf_pipeline_create": (c_void_p,),
    "iqf_pipeline_destroy": (None, c_void_p),
    "iqf_pipeline_set_input": (c_int, c_void_p, c_char_p),
    "iqf_pipeline_add_input": (c_int, c_void_p, c_char_p),
    "iqf_pipeline_set_input_memory": (c_int, c_void_p, c_void_p, c_size_t),
    "iqf_pipeline_set_input_device": (c_int, c_void_p, c_void_p, c_size_t, c_int),
    "iqf_pipeline_add_chain": (c_int, c_void_p, c_char_p),
    "iqf_pipeline_add_config": (c_int, c_void_p, c_char_p),
    "iqf_pipeline_add_output": (c_int, c_void_p, c_char_p, c_char_p, c_char_p),
    "iqf_pipeline_add_receiver": (c_int, c_void_p, c_char_p, Receiver, c_void_p),
    "iqf_pipeline_add_device_receiver": (c_int, c_void_p, c_char_p, Receiver, c_void_p),
    "iqf_pipeline_receiver_stream": (c_int, c_void_p, c_int, POINTER(POINTER(Stream))),
    "iqf_pipeline_on_flaw": (None, c_void_p, FlawHandler, c_void_p),
    "iqf_pipeline_set": (c_int, c_void_p, c_char_p, c_char_p, c_char_p),
    "iqf_pipeline_run": (c_int, c_void_p),
    "iqf_pipeline_stop": (None, c_void_p),
    "iqf_pipeline_on_progress": (None, c_void_p, Progress, c_void_p),
    "iqf_pipeline_report": (c_int, c_void_p, _Json),
    "iqf_pipeline_describe_input": (c_int, c_void_p, _Json),
    "iqf_pipeline_describe_plan": (c_int, c_void_p, _Json),
    "iqf_describe_stages": (c_int, c_char_p, _Json),
    "iqf_describe_options": (c_int, c_char_p, _Json),
    "iqf_describe_devices": (c_int, c_bool, _Json),
    "iqf_describe_beacon_list": (c_int, c_char_p, _Json),
    "iqf_refuse_name": (c_int, c_char_p, c_char_p, POINTER(c_char_p)),
}
