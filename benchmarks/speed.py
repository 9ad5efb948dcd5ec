"""Times gpufs beside its fastest peers, one thread each, and checks that their answers agree.

    python benchmarks/speed.py                        # everything
    python benchmarks/speed.py --write                # and update docs/performance.md
    python benchmarks/speed.py fisher fit:cfs part --tables leukemia
    python benchmarks/speed.py waiting --write        # only the main job and the signature
    python benchmarks/speed.py path paths cox_scores --write  # beside R and adelie

The peers are scikit-learn, fast-select (`uv sync --group bench`), Weka 3.6 (Debian's `weka`, and a
JDK), R's glmnet and survival, and adelie, in the Python that ADELIE_PYTHON names. A row whose peer
or table is absent is skipped. The exit status is 1 if any answers differ.
"""

import argparse
import os
import sys
import warnings
from functools import partial

# Before NumPy loads: one thread, and the BLAS kernels that suit this processor.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
os.environ.pop("OPENBLAS_CORETYPE", None)

import speed_jobs as jobs
import speed_page as page
import speed_paths as paths
import speed_score_tests as score_tests
import speed_selectors as selectors
import speed_studies as studies
from speed_common import STUDIES, TALL, Absent, table, table_label
from speed_floors import rates

TABLES = ("leukemia", "lung", TALL)
BATCHED = {
    **{m: partial(selectors.on_resamples, m) for m, c in selectors.CONTESTS.items() if c.goal},
    **{name: partial(studies.every_k, name) for name in studies.PEERS},
    "part": studies.part,
    "permutations": studies.permutations,
}
FITS = {f"fit:{method}": partial(selectors.one_fit, method) for method in selectors.CONTESTS}
PENALISED = {
    **{f"path:{family}": partial(paths.one_path, family) for family in paths.FAMILIES},
    **{f"paths:{family}": partial(paths.on_resamples, family) for family in paths.FAMILIES},
    "cox_scores": score_tests.cox,
}
NAMES = (*BATCHED, *FITS, *PENALISED, "cores", "waiting")
GROUPS = {
    group: [n for n in NAMES if n.startswith(f"{group}:")] for group in ("fit", "path", "paths")
}


def parse():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join([*GROUPS, *NAMES])}")
    parser.add_argument("--tables", nargs="+", choices=("leukemia", "lung", "tall"))
    parser.add_argument("--data", default=STUDIES, help="holds leukemia.csv.gz and lung.csv.gz")
    parser.add_argument("--write", action="store_true", help="rewrite the sections that were run")
    options = parser.parse_args()
    options.rows = [n for row in options.rows or NAMES for n in GROUPS.get(row, [row])]
    if unknown := set(options.rows) - set(NAMES):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    options.tables = [TALL if name == "tall" else name for name in options.tables or TABLES]
    return options


def attempt(what, work):
    try:
        return work()
    except Absent as reason:
        print(f"Skipped {what}: {reason}.", flush=True)
        return None


def contests(group, tables, options):
    """The rows that were asked for, and whether they are the whole group."""
    rows = []

    def measure(key, name):
        X, y = table(name, options.data)
        return group[key](table_label(name, X.shape), X, y)

    for key in (key for key in group if key in options.rows):
        for name in (name for name in tables if name in options.tables):
            if row := attempt(f"{key} on {name}", partial(measure, key, name)):
                print("" if rows else f"\n{page.ratio_table([])}\n", end="")
                print(page.ratio_table([row]).splitlines()[-1], flush=True)
                rows.append(row)
    return rows, len(rows) == len(group) * len(tables)


def main():
    options = parse()
    warnings.simplefilter("ignore")
    about = f"{page.machine()}\nLoad average at the start: {os.getloadavg()[0]:.1f}.\n"
    about += f"Measured on one thread: {rates()}."
    print(about)
    batched, all_batched = contests(BATCHED, TABLES[:2], options)
    fits, all_fits = contests(FITS, TABLES, options)
    penalised, all_penalised = contests(PENALISED, TABLES[:2], options)
    sections = {"machine": about, "batched": page.ratio_table(batched)} if all_batched else {}
    sections |= {"fits": page.ratio_table(fits)} if all_fits else {}
    sections |= {"penalised": page.ratio_table(penalised)} if all_penalised else {}
    others = {
        "cores": lambda: jobs.two_cores(*table("lung", options.data), "lung"),
        "waiting": lambda: jobs.waiting(options.data),
    }
    for name, work in others.items():
        if name in options.rows and (text := attempt(name, work)):
            print(f"\n{text}", flush=True)
            sections[name] = text
    if options.write:
        for name, text in sections.items():
            page.write_section(name, text)
        if all_batched and all_fits:
            page.draw(batched + fits)
        print(f"\nRewrote these sections of {page.PAGE}: {', '.join(sections) or 'none'}.")
    sys.exit(not all(row.agrees for row in batched + fits + penalised))


if __name__ == "__main__":
    main()
