"""One module for each file format. Each has `read_file`, which returns a `RawTable`."""
