"""Tables on disk.

A file is read in stages. `readers` splits any format into named columns of raw cells, and `cells` gives each
column a type. `read_table` stops there. `dataset` goes on to pick the target and the features, and
`as_trained` reads a file of new rows as a model's training file was read. `output` writes files.
"""
