"""The one error that users see."""


class SessError(Exception):
    """A refusal: what is wrong, and what to do about it. A hint names a command wherever there is one."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


def refusal_of(error: OSError) -> SessError:
    import errno

    hints = {
        errno.EROFS: "inside an agent's sandbox, run the command yourself: type `!` before it",
        errno.ENOSPC: "free some space, then run the command again",
        errno.EACCES: "check the permissions there, then run the command again",
    }
    where = f"{error.filename}: " if error.filename else ""
    return SessError(f"{where}{error.strerror or error}", hints.get(error.errno or 0, "run `sess doctor`"))


class Damage(Exception):
    """A file that cannot be understood. Whoever read it knows its name."""

    def __init__(self, line: int, fault: str) -> None:
        super().__init__(fault)
        self.line = line
        self.fault = fault

    def refusal(self, path: object) -> SessError:
        return SessError(f"cannot read {path}:{self.line}: {self.fault}", f"repair {path} and try again")
