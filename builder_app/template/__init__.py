"""Templates: the reusable designs that people draw, with their files, expressions and checks."""
