"""The one error that users see."""


class SessError(Exception):
    """A refusal: what is wrong, and what to do about it. A hint names a command wherever there is one."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
