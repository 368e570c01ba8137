"""Function words that say little as contexts. They still get vectors, and negations are not among them."""

ENGLISH = """
a an the this that these those and or but if as than so of in on at to for from by with into about
is are was were be been being am has have had do does did will would it its which who whom also such there
"""

BUILT_IN = tuple(ENGLISH.split())
