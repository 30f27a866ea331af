"""exactnet beside its peers, on one thread and through the Python API. Results must agree.

Needs the `bench` dependency group. `--backend avx2` forces a back end of ours, and words such as
`layer` or `rounding` choose rows. Each figure is the best of several runs.
"""

import argparse
import os

for variable in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

from harness import print_table  # noqa: E402
from rows import ROWS  # noqa: E402

import exactnet as en  # noqa: E402

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(ROWS))
    parser.add_argument("--backend")
    arguments = parser.parse_args()
    en.set_backend(arguments.backend)
    results = (row for name in arguments.rows or ROWS for row in ROWS[name]())
    print_table(
        ["work", f"exactnet ({en.get_backend()})", "peer", "its rate", "ratio"],
        (
            [work, f"{ours:.3g} {unit}", peer, f"{theirs:.3g}", f"{ours / theirs:.3g}"]
            for work, unit, ours, peer, theirs in results
        ),
    )
