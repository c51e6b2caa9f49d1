"""The memory that the meter's native hook shares with Python: one State, then a Row a halfword."""

from ctypes import Structure, c_int64, c_uint8, c_uint16, c_uint32, sizeof

# Row.flags
DECODED = 1
CONDITIONAL = 2  # lies in an IT block
JUMPS = 4  # its cycles include the taken branch
MAY_JUMP = 8
LOADS = 16
ALIGNED = 32  # faults unless its address is a multiple of 4
MOVES_STACK = 64
SLEEPS = 128
UNMASKS = 256
ENTRY = 512  # the first of a function
FLOAT = 1024

# State.stop
RUNNING, DEADLINE, ASLEEP, RETURNED, UNDECODED, UNALIGNED, FORBIDDEN, STACK_OVERFLOW = range(8)

TAKEN_BRANCH_CYCLES = 3
FLASH_LINE_CYCLES = 3
NEVER = 1 << 62
MAX_DEPTH = 250


class Row(Structure):
    _fields_ = (
        ("flags", c_uint16),
        ("size", c_uint8),
        ("cycles", c_uint8),
        # It accesses `length` bytes at base + (index << shift) + offset; register 0 is none.
        ("base", c_uint8),
        ("index", c_uint8),
        ("shift", c_uint8),
        ("length", c_uint8),
        ("offset", c_uint32),
        ("float_inputs", c_uint32),  # a bit for each of s0 to s31
        ("float_results", c_uint32),
        ("open_calls", c_uint32),
        ("runs", c_int64),
        ("spent_cycles", c_int64),
        ("calls", c_int64),
        ("inclusive_instructions", c_int64),
        ("inclusive_cycles", c_int64),
    )


class State(Structure):
    _fields_ = (
        ("register", c_uint32),  # first, so that a pointer to the state is a pointer to it
        ("stop", c_uint32),
        ("flash_end", c_int64),
        ("cycles", c_int64),
        ("deadline", c_int64),
        ("interrupt_waits", c_int64),
        ("forbidden", c_int64),  # flags
        ("address", c_int64),  # of the last instruction
        ("flags", c_int64),  # of the last instruction
        ("next_address", c_int64),
        ("float_results", c_int64),
        ("flash_line", c_int64),
        ("lowest_sp", c_int64),
        ("stack_limit", c_int64),
        # These two are put back after an interrupt, which so stays out of inclusive costs.
        ("own_instructions", c_int64),
        ("own_cycles", c_int64),
        ("depth", c_int64),
        # The calls that are open.
        ("call_row", c_int64 * MAX_DEPTH),
        ("call_return", c_int64 * MAX_DEPTH),
        ("call_sp", c_int64 * MAX_DEPTH),
        ("call_instructions", c_int64 * MAX_DEPTH),
        ("call_cycles", c_int64 * MAX_DEPTH),
    )


FIRST_ROW = -(-sizeof(State) // sizeof(Row))
