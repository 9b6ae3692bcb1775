"""The cores that `tsext new` copies, with `YourName` replaced.

They are real modules, so the linters and the type checker keep them in step with the bases.
"""
