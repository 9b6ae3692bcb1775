"""Each host's forecasters in the other. Import them from `tsext.sktime` and `tsext.darts`.

A bridge is a core that wraps the foreign model, inside the adapter that every plugin gets.
"""
