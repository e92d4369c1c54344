"""What an instruction raises when it cannot go on. The scheduler adds which instruction and wave it was."""


class Fault(Exception):
    """The kernel is wrong."""


class NotModelled(Fault):
    """The kernel may be right, but the emulator cannot tell."""


class BadAccess(Exception):
    """One lane's address is wrong. `index` counts through the lanes of all the waves that ran the instruction."""

    def __init__(self, reason: str, index: int) -> None:
        super().__init__(reason)
        self.index = index
