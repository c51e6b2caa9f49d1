"""What ends a stretch of running."""

from sideband.errors import DeviceError


class Violation(DeviceError):
    """The code did what silicon would not forgive, or what is not modelled."""


class Fault(Violation):
    """One that silicon answers with a HardFault."""


class Reset(Exception):
    """Its argument is the flag that it sets in RCC_CSR."""


class PowerLost(Exception):
    pass


class BootloaderEntered(Exception):
    pass
