"""What each block that has been sent claims, by its marker. A receipt never changes, so it needs no lock."""

from collections.abc import Iterable

import msgspec

from sesstree import files
from sesstree.model.blocks import Block, Receipt
from sesstree.store import layout
from sesstree.store.store import Store


def record(store: Store, blocks: Iterable[Block]) -> None:
    """Call before sending: a marker with no receipt does not count as delivered."""
    for block in blocks:
        store.prepare_local()
        files.replace(
            store.path(layout.RECEIPTS, block.marker), msgspec.json.encode(block.receipt), private=True
        )


def load(store: Store, markers: Iterable[str]) -> dict[str, Receipt]:
    receipts = {}
    for marker in set(markers):
        try:
            receipts[marker] = msgspec.json.decode(
                files.read(store.path(layout.RECEIPTS, marker)) or b"", type=Receipt
            )
        except ValueError:
            continue
    return receipts
