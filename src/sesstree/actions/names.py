"""Names that people give to branches."""

import re

from sesstree.errors import SessError
from sesstree.model import branch

_GENERATED_LOOKING = r"[^\W_]{16}|[=:]"


def checked_name(text: str) -> str:
    """The redactor cannot reach a file's name, so a credential there is refused."""
    if re.search(_GENERATED_LOOKING, text):  # spares ordinary names the redactor's start-up
        from sesstree.redaction import PLACEHOLDER, redact

        if PLACEHOLDER in redact(text):
            raise SessError("that name holds a credential", "use a few words, as in `debug-auth`")
    return branch.checked_name(text)
