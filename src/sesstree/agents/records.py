"""Reading JSON whose types cannot be relied on."""

from typing import Any

import msgspec

Record = dict[str, Any]

DECODER = msgspec.json.Decoder(Record)


def objects(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(record: object, key: str) -> str:
    value = record.get(key) if isinstance(record, dict) else None
    return value if isinstance(value, str) else ""


def member(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def at(value: Any, *keys: str) -> Any:
    """What lies under `keys` in nested objects; None if the way ends sooner."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
