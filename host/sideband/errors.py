"""Errors that a user can act on. Each message names the thing, the cause and the way out."""


class SidebandError(Exception):
    """The command line prints this without a traceback, and exits 2."""


class InputError(SidebandError, ValueError):
    """A file, data set, model or option that cannot be used."""


class TimingError(InputError):
    """A file that can be parsed, but whose samples are not evenly spaced: stalls, jitter, gaps."""


class DeviceError(SidebandError):
    """A board, port or build tool that does not do its part."""


def install_extra(name: str) -> str:
    """By path, since Sideband is on no package index, where its name may be someone else's."""
    return f'run `pip install ".[{name}]"` in the folder of Sideband\'s source'
