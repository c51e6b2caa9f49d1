"""The sizes past which a file is refused before it can take the machine's memory or time."""

from sideband.errors import InputError

MAX_VALUES = 250_000_000  # held at once: over two hours of three phases at 10 kS/s
MAX_COLUMNS = 1024
MAX_CELL_LENGTH = 200  # a longer name or setting is cut
MAX_LINE_BYTES = 1 << 16
MAX_EMPTY_LINES = 2_000_000  # twice the rows of a spreadsheet
MAX_PREAMBLE_BYTES = 1 << 16
MAX_TRANSPOSED_BYTES = 1 << 25  # text with a row for each channel
MAX_SWELLING = 200  # measured samples pack by 3 to 20 times
MAX_UNCHECKED_BYTES = 1 << 26  # anything may unpack to this much
MAX_SHEET_CELLS = 20_000_000
MAX_MANIFEST_BYTES = 1 << 26
MAX_NESTING = 8


def check_values(count: float) -> None:
    if count > MAX_VALUES:
        raise InputError(
            f"holds about {count:,.0f} values, and at most {MAX_VALUES:,} are read at once: "
            "cut it into parts"
        )


def check_swelling(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > max(MAX_UNCHECKED_BYTES, MAX_SWELLING * packed_bytes):
        raise InputError(
            f"unpacks to more than {MAX_SWELLING} times its size, which measured samples do not: "
            "if it is sound, save it uncompressed"
        )


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"has {count:,} columns, and at most {MAX_COLUMNS:,} are read: "
            "save it with a column for each channel and a row for each sample"
        )
