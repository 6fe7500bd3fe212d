"""One module for each kind of file. `nercrf.files.inputs` has their table."""
