"""Tests the README's table "What gains", whose entries are expressions in each package's language.

`write LANGUAGE` prints a script that evaluates those entries, and announces each on standard error.
gains.sh runs it in device mode, in which a call goes to the device at any size if it can, with
OFFBLAS_LOG=calls. `judge LANGUAGE` reads that log, and compares each entry's calls with its column.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

README = Path(__file__).resolve().parents[2] / "README.md"
GAINS, REPEATED, NO_GAIN = COLUMNS = "gains", "gains if repeated", "does not gain"

# In device mode, a matrix of at least 1 MiB is resident by the third call that passes it. The other
# columns get matrices that are too small for that, which also keeps them quick.
ORDERS = {GAINS: 40, REPEATED: 370, NO_GAIN: 40}
REPEATS = {GAINS: 1, REPEATED: 3, NO_GAIN: 1}

# Device mode sends these to the device too, but they gain only with a resident matrix.
LEVEL_2 = re.compile(r".((ge|sy|he|tr)mv|trsv|ger[uc]?|(sy|he)r2?)")
LOGGED_CALL = re.compile(r"offblas: (\w+) [^:]*: (device|host) \((.*)")
NO_WATCHING = re.compile(r"not resident, since (this kernel|a seccomp filter)")


@dataclass
class Language:
    """The pieces of a script. `inputs` defines the table's variables for the order `n`."""

    packages: dict[
        str, str
    ]  # The code that loads each row's names, by the row's title.
    inputs: str
    announce: str
    evaluate: str


LANGUAGES = {
    "python": Language(
        {
            "NumPy": "from numpy import *; from numpy.linalg import *; from numpy.fft import fft",
            "SciPy": """
from scipy.sparse.linalg import cg, eigsh
from scipy.linalg import *
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist""",
            "scikit-learn": """
from sklearn.decomposition import *
from sklearn.ensemble import *
from sklearn.kernel_ridge import *
from sklearn.linear_model import *
from sklearn.svm import *""",
        },
        """
import sys, numpy, scipy.linalg, scipy.sparse
n, random = {n}, numpy.random.default_rng(1).random
A, B, X, v, y = random((n, n)), random((n, n)), random((3 * n, n)), random(n), random(3 * n).round()
S = A + A.T + 2 * n * numpy.eye(n)
A += n * numpy.eye(n)
M, LU = scipy.sparse.csr_matrix(S * (B + B.T < 0.3) + n * numpy.eye(n)), scipy.linalg.lu_factor(A)

def evaluate(entry):
    \"""scikit-learn's entries are estimators, which are fitted. A few iterations are enough.\"""
    if isinstance(entry, type):
        model = entry()
        few = {{"max_iter": 5, "n_estimators": 2}}
        if entry.__name__ == "NMF":
            few |= {{"n_components": 2, "init": "random"}}
        model.set_params(**{{key: few[key] for key in few.keys() & model.get_params()}}).fit(X, y)
""",
        'print("entry {}", file=sys.stderr, flush=True)',
        "evaluate({})",
    ),
    "r": Language(
        {"R": 'options(matprod = "blas")'},
        """
set.seed(1); n <- {n}
A <- matrix(runif(n * n), n); B <- matrix(runif(n * n), n); X <- matrix(runif(3 * n * n), 3 * n)
v <- runif(n); y <- runif(3 * n); S <- A + t(A) + 2 * n * diag(n)""",
        'message("entry {}")',
        "result <- {}",
    ),
    "octave": Language(
        {"Octave": ""},
        """
rand("seed", 1); n = {n};
A = rand(n); B = rand(n); X = rand(3 * n, n); v = rand(n, 1); y = rand(3 * n, 1);
S = A + A' + 2 * n * eye(n); M = sparse(A .* (B < 0.1));""",
        'fputs(stderr, "entry {}\\n");',
        "result = {};",
    ),
    "julia": Language(
        {"Julia": "using LinearAlgebra"},
        """
n = {n}
A = rand(n, n); B = rand(n, n); X = rand(3n, n); v = rand(n); y = rand(3n); S = A + A' + 2n * I""",
        'println(stderr, "entry {}"); flush(stderr)',
        "{}",
    ),
}


def read_table():
    """Maps each package to its three cells, each as a list of expressions."""
    section = (
        README.read_text("utf-8")
        .partition("\n## What gains\n")[2]
        .partition("\n## ")[0]
    )
    rows = [
        line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")
    ]
    table = {
        package.strip(): [re.findall(r"`(.+?)`", cell) for cell in cells]
        for package, *cells in rows[2:]
    }
    tested = {package for each in LANGUAGES.values() for package in each.packages}
    assert table.keys() == tested, f"the table's rows are {list(table)}"
    assert all(len(cells) == len(COLUMNS) and all(cells) for cells in table.values())
    return table


def entries_of(language):
    table = read_table()
    return [
        (package, column, expression)
        for package in language.packages
        for column, cell in zip(COLUMNS, table[package])
        for expression in cell
    ]


def write(language):
    for index, (package, column, expression) in enumerate(entries_of(language)):
        # Every entry gets new matrices, so that it cannot find one resident from an earlier entry.
        print(language.packages[package])
        print(language.inputs.format(n=ORDERS[column]))
        print(language.announce.format(index))
        for _ in range(REPEATS[column]):
            print(language.evaluate.format(expression))
        print(language.announce.format("ends"))


def column_for(log):
    """The column that an entry belongs in, going by the log of its calls."""
    calls = LOGGED_CALL.findall(log)
    if any("; resident;" in details for _, _, details in calls):
        return REPEATED
    # A routine with no device path may send some inner calls there, but keeps most of its time.
    if any(
        side == "host" and "in blocked form" not in details
        for _, side, details in calls
    ):
        return NO_GAIN
    return NO_GAIN if all(LEVEL_2.fullmatch(name) for name, _, _ in calls) else GAINS


def judge(language):
    """Returns the exit status: 1 if an entry is wrong, or else 77 if one could not be tested."""
    logs = dict(re.findall(r"(?ms)^entry (\d+)\n(.*?)^entry ends\n", sys.stdin.read()))
    wrong = untested = False
    for index, (package, column, expression) in enumerate(entries_of(language)):
        log = logs[str(index)]
        found = column_for(log)
        routines = sorted(
            {f"{name} ({side})" for name, side, _ in LOGGED_CALL.findall(log)}
        )
        print(f"{package}'s {expression} {found}: {', '.join(routines) or 'no calls'}")
        if found != column and column == REPEATED and NO_WATCHING.search(log):
            untested = True
        elif found != column:
            wrong = True
            print(f"  WRONG: the README says that it {column}\n{log[-1000:]}")
    return 1 if wrong else 77 if untested else 0


if __name__ == "__main__":
    sys.exit({"write": write, "judge": judge}[sys.argv[1]](LANGUAGES[sys.argv[2]]))
