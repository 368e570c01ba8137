"""JSON Lines."""

import json

from lexloom.corpus.readers.stream import BadRecord, Record, Records, Text
from lexloom.settings import CorpusSettings


def read_json_lines(text: Text, settings: CorpusSettings) -> Records:
    for number, line in text.lines():
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            yield Record(row["text"] or "", number, str(row["id"]) if "id" in row else None)
        except ValueError as error:
            yield BadRecord(number, f"this is not JSON ({error}). Mend it")
        except (KeyError, TypeError):
            yield BadRecord(number, "this record has no `text`. Add one")
