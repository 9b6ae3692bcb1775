"""The matrix profile, whose neighbour search ClaSP shares."""
