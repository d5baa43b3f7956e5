"""Read and write the tables that users keep in spreadsheets. Private, but for ``csl.read_prices``.

A file passes through these modules in turn::

    source -> delimited | workbook | parquet -> header, footer, layout -> Table -> cases | prices | errors

Every cell stays text until its column is asked for as ``numbers`` or as ``answers``, so a column that is
only passed along is never altered.
"""
