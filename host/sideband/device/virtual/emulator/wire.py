"""The bytes between the PC and the board, and the faults that a test puts on them."""

import numpy as np


class Wire:
    def __init__(self) -> None:
        self.to_board, self.to_host = bytearray(), bytearray()
        self.awaits_reply = False  # the board has sent nothing since the PC last did
        self.is_open = self.vanished = False
        self.damage(0, 0, 0)

    def vanish(self) -> None:
        """The PC loses the port."""
        self.to_board.clear()
        self.vanished, self.awaits_reply = True, False

    def damage(self, to_board: float, to_host: float, seed: int) -> None:
        """From now on, change or drop these shares of the bytes."""
        self._share_to_board, self._share_to_host = to_board, to_host
        self._rng = np.random.default_rng(seed)

    def _damaged(self, data: bytes, share: float) -> bytes:
        if not share:
            return data
        luck = self._rng.random(len(data)) / share
        flips = self._rng.integers(1, 256, len(data), np.uint8) * (luck < 1)
        return (np.frombuffer(data, np.uint8) ^ flips)[luck >= 0.5].tobytes()

    def send(self, data: bytes) -> None:
        """From the PC."""
        self.to_board += self._damaged(data, self._share_to_board)

    def take(self, most_bytes: int) -> bytes:
        data = bytes(self.to_board[:most_bytes])
        del self.to_board[:most_bytes]
        self.awaits_reply = True
        return data

    def give(self, data: bytes) -> None:
        self.to_host += self._damaged(data, self._share_to_host)
        self.awaits_reply = False
