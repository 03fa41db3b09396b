"""Writes FILE.arrow beside each Parquet file: its units, and then each row as pyarrow reads it, in JSON."""
import json
import sys

import pyarrow.parquet

for path in sys.argv[1:]:
    table = pyarrow.parquet.read_table(path)
    table.validate(full=True)
    with open(path + ".arrow", "w") as out:
        print(table.schema.metadata[b"lutra.units"].decode(), file=out)
        for row in table.to_pylist():
            print(json.dumps(row), file=out)
