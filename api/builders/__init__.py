"""One module for each feature, with the functions that `wiring.py` calls to build it.

Each makes its feature from those before it, connects it to them, and adds its steps to the
`Lifetime`. None of them starts anything.
"""
