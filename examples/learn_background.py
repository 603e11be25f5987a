"""The paper's classifier on other mesons: a metric and a dilaton from the K* and f₂ towers."""

from dataclasses import replace

import adsdl
from adsdl import recipes

vector = adsdl.learn_background(adsdl.meson_tower("kstar"), recipes.RHO, members=10, seed=0)
print(vector, end="\n\n")

# A recipe is plain data. This copy asks for levels within 2% in place of 6%.
strict = replace(recipes.A2, tolerance=0.02)
tensor = adsdl.learn_background(adsdl.meson_tower("f2"), strict, members=4, seed=0)

combined = adsdl.combine_backgrounds(vector, tensor)
print(combined)
combined.plot().figure.savefig("metric_and_dilaton.png")
