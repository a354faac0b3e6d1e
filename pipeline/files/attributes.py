"""The columns that are kept for slices."""

from collections.abc import Mapping

import pyarrow as pa

from studylock.specs.datasets import label_key, one_spelling_each


def one_spelling(values: pa.ChunkedArray) -> pa.Array:
    """`F` and `f` are one slice, as are `1` and `1.0`. So are the empty cells."""
    coded = values.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
    written = coded.dictionary.to_pylist()
    spellings = one_spelling_each(written)
    return pa.array([spellings[label_key(value)] for value in written]).take(coded.indices)


def attributes_table(units: pa.Array, values: Mapping[str, pa.Array]) -> pa.Table:
    from studylock.warehouse.tables import TABLES  # which loads pandera

    return pa.concat_tables(
        TABLES["attributes"].whole(
            pa.table({"unit": units, "attribute": pa.repeat(name, len(units)), "value": column})
        )
        for name, column in values.items()
    )
