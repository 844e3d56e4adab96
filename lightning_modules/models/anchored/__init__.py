"""The anchored network: each target token is tied to a hidden piece of the source.

Shapes: B examples, n source pieces with the start, T target tokens with the end, L labels of which S stay,
H and A widths. A copy has one of 4 spellings. Counts have L + n columns: the labels', then the pieces'.
"""
