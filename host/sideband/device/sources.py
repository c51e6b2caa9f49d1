"""The C that goes into an image: which files, and the headers that Python generates for them."""

import json
import re
import zlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from sideband import analysis as analysis_module
from sideband import ctext
from sideband.analysis import Analysis, CCode
from sideband.device import protocol, wire
from sideband.device.boards import RELAY_PIN, BoardType
from sideband.sampling import Calibration
from sideband.toolchain import CMSIS, FIRMWARE

DIGEST_BYTES = 16


def default_analysis() -> Analysis:
    """What a board does when it has no trained model."""
    from sideband.diagnosis import Rules

    return Rules()


def image_code(board: BoardType, analysis: Analysis) -> CCode:
    """Everything that is compiled into one image."""
    own = [*sorted(FIRMWARE.glob("app/*.c")), *sorted(FIRMWARE.glob("board/*.c"))]
    generated = {
        "protocol.h": protocol_header(),
        "crc_table.h": _crc_header(),
        "board_config.h": _board_header(board),
        "identity.h": _identity_header(board, analysis),
    }
    code = CCode(_relative(own), generated) + analysis_module.c_types() + analysis.c_code()
    return code + CCode(_relative(cmsis_sources(code)))


def _relative(files: Iterable[Path]) -> tuple[str, ...]:
    return tuple(file.relative_to(FIRMWARE).as_posix() for file in files)


def protocol_header() -> str:
    constants = {
        name: value
        for name, value in vars(protocol).items()
        if name.isupper() and isinstance(value, int | float)
    }
    fixed = (sum(f.size for f in each.layout() if f.size < 256) for each in wire.MESSAGES)
    constants |= {"MAX_PAYLOAD_BYTES": wire.MAX_PAYLOAD_BYTES, "MAX_FIXED_BYTES": max(fixed)}
    typed = {each.c_name().upper(): each for each in wire.MESSAGES if each.TYPE is not None}
    requests = {name: each for name, each in typed.items() if not each.TYPE & protocol.REPLY_BIT}  # type: ignore[operator]

    def listed(names: Iterable[str]) -> str:
        return "".join(f"    {name} = {typed[name].TYPE:#04x},\n" for name in names)

    sizes = "".join(f"    case {name}: return {each.size()};\n" for name, each in requests.items())
    return ctext.header(
        "protocol.h",
        protocol.__name__,
        ctext.defines({f"PROTOCOL_{name}": value for name, value in constants.items()}),
        *(
            ctext.enum(wire.snake_case(each.__name__).upper(), each)
            for each in wire.enumerations()
            if each.__module__ == protocol.__name__
        ),
        f"typedef enum {{\n{listed(requests)}}} msg_request_t;",
        f"enum {{\n{listed(name for name in typed if name not in requests)}}};",
        "typedef struct {\n    uint8_t version, type;\n    uint16_t sequence;\n} frame_header_t;",
        *(each.c_struct() for each in wire.MESSAGES if each.layout()),
        "/* The size of a request's payload, or -1 if there is no such request. */\n"
        "static inline int protocol_request_bytes(uint8_t type) {\n"
        f"    switch (type) {{\n{sizes}    default: return -1;\n    }}\n}}",
    )


def _crc_header() -> str:
    """Row k of the table is the remainder of each byte followed by k zeros."""
    ones = 0xFFFFFFFF
    table = [zlib.crc32(bytes([b]) + bytes(k), ones) ^ ones for k in range(4) for b in range(256)]
    array = ctext.array("crc_table", np.array(table, np.uint32))
    return ctext.header("crc_table.h", __name__, array)


def _board_header(board: BoardType) -> str:
    def pin(name: str) -> int:
        return 16 * (ord(name[1]) - ord("A")) + int(name[2:])

    calibration = Calibration.preset(rail_volts=board.rail_volts)
    values = {
        "CRYSTAL_HZ": board.crystal_hz,
        "CRYSTAL_BYPASS": board.crystal_bypass,
        "LED_PIN": pin(board.led_pin),
        "LED_ACTIVE_LOW": board.led_active_low,
        "BUTTON_PIN": pin(board.button_pin),
        "BUTTON_ACTIVE_LOW": board.button_active_low,
        "RELAY_PIN": pin(RELAY_PIN),
        "NATIVE_USB": board.native_usb,
        "AMPS_PER_COUNT": calibration.amps_per_count[0],
        "ZERO_COUNTS": calibration.zero_counts[0],
    }
    defines = ctext.defines({f"BOARD_{name}": value for name, value in values.items()})
    return ctext.header("board_config.h", __name__, defines)


def _identity_header(board: BoardType, analysis: Analysis) -> str:
    identity = {
        "board": board.id,
        "firmware_version": version("sideband"),
        "analysis_name": analysis.name,
        "analysis_digest": analysis.digest[:DIGEST_BYTES].hex(),
        "about": analysis.about,
    }
    text = np.frombuffer(json.dumps(identity, separators=(",", ":")).encode(), np.uint8)
    return ctext.header("identity.h", __name__, ctext.array("identity_json", text))


# Names whose file is not simply their own, by how they begin.
_CMSIS_FILES = {
    "arm_rfft_fast_init_": "arm_rfft_fast_init_f32",
    "arm_cfft_init_": "arm_cfft_init_f32",
    "arm_radix8_butterfly_f32": "arm_cfft_radix8_f32",
    "arm_bitreversal_32": "arm_bitreversal2",
    "arm_cfft_sR_": "arm_const_structs",
    "arm_common_tables": "arm_common_tables",
}


@cache
def _cmsis_files() -> dict[str, Path]:
    return {file.stem: file for file in CMSIS.glob("Source/*/arm_*.c")}


def files_of(code: CCode) -> list[Path]:
    """The firmware's own sources in the code, and the headers that they include."""
    files = [FIRMWARE / name for name in code.sources]
    files = [file for file in files if not file.is_relative_to(CMSIS)]
    headers = {file.name: file for file in FIRMWARE.glob("*/*.h")}
    texts = [*code.generated.values(), *(file.read_text("utf-8") for file in files)]
    while texts:
        for name in re.findall(r'#include "(.+)"', texts.pop()):
            if name in headers:
                files.append(headers.pop(name))
                texts.append(files[-1].read_text("utf-8"))
    return files


def cmsis_sources(code: CCode) -> list[Path]:
    """The CMSIS-DSP files that the code names, and those that they name in turn."""
    texts = [*code.generated.values(), *(file.read_text("utf-8") for file in files_of(code))]
    found: set[Path] = set()
    while texts:
        uncommented = re.sub(r"/\*.*?\*/", "", texts.pop(), flags=re.DOTALL)
        for name in set(re.findall(r"\barm_\w+", uncommented)):
            stem = next((v for k, v in _CMSIS_FILES.items() if name.startswith(k)), name)
            file = _cmsis_files().get(stem)
            if file and file not in found:
                found.add(file)
                if stem != "arm_common_tables":  # megabytes of numbers
                    texts.append(file.read_text("latin-1"))
    return sorted(found)
