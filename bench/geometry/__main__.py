"""The geometry fit's accuracy: `python -m bench.geometry [design]` prints Markdown.

It reports on the held-out forms. Work on the prior with `design`, so that they stay held out.
"""

import sys
import warnings

import adsdl
from bench.geometry import coverage, forms


def main(arguments):
    if arguments not in ([], ["design"]):
        sys.exit("usage: python -m bench.geometry [design]")
    plain, chiral = (
        (forms.DESIGN, forms.DESIGN_CHIRAL)
        if arguments
        else (forms.HELD_OUT, forms.HELD_OUT_CHIRAL)
    )
    warnings.simplefilter("ignore", adsdl.FitWarning)  # the tables count them
    for title, kind, chosen in [
        ("From towers", coverage.from_towers, plain),
        ("From the polarization", coverage.from_polarization, plain),
        ("From all fields", coverage.from_all_fields, chiral),
    ]:
        print(f"\n## {title}\n")
        coverage.report(kind, chosen, mocks=20)
    print("\n## Against refits\n")
    coverage.report_refits(plain | dict(list(forms.DESIGN.items())[:2]), count=50)


main(sys.argv[1:])
