"""Reading the file of an offline wandb run."""

import json

from wandb.proto.wandb_internal_pb2 import Record


def records(path):
    # A 7-byte header, then records in blocks of 32 KiB. Each piece has a checksum, a length and a type.
    data, at, pieces, found = path.read_bytes(), 7, b"", []
    while at + 7 <= len(data):
        if 32768 - at % 32768 < 7:
            at += 32768 - at % 32768
            continue
        length, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        pieces, at = pieces + data[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):  # whole, or the last of several
            record, pieces = Record.FromString(pieces), b""
            found.append(record)
    return found


def history(path):
    rows = [record.history.item for record in records(path) if record.HasField("history")]
    return [{item.key or item.nested_key[0]: json.loads(item.value_json) for item in row} for row in rows]
