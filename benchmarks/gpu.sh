#!/usr/bin/env bash
# Tests gpufs on this machine's GPU, then times it against all CPU cores and against fast-select.
#
#     benchmarks/gpu.sh             # stops within 8 minutes
#     benchmarks/gpu.sh --dry-run   # no GPU: the same steps, on a small table
#
# Runs from a checkout, with no network and nothing installed. PYTHON names the interpreter, and
# WHEELS a folder of wheels to unpack for this run alone. A part that fails or runs out of time is
# reported, and the others go on; the exit status is 1 if any did.
set -u

if [[ $# -gt 1 || ${1:---dry-run} != --dry-run ]]; then
    echo "usage: $0 [--dry-run]" >&2
    exit 2
fi
readonly DEADLINE=465 GRACE=5 root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
[[ -z ${PYTHON:-} && -x $root/.venv/bin/python ]] && python=$root/.venv/bin/python
borrowed=$(mktemp -d)
trap 'rm -rf "$borrowed"' EXIT
export PYTHONPATH=$root:$borrowed${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1
# Where NVIDIA's compiler was not installed by pip, Numba looks for it under CUDA_HOME.
[[ -z ${CUDA_HOME:-} && -d /usr/local/cuda ]] && export CUDA_HOME=/usr/local/cuda
summary=() failed=0

# part NAME SECONDS COMMAND...
part() {
    local name=$1 limit=$2 start=$SECONDS status=124 outcome
    shift 2
    ((limit > DEADLINE - start)) && limit=$((DEADLINE - start))
    printf '\n== %s ==\n' "$name"
    if ((limit > 0)); then
        timeout --foreground --kill-after=$GRACE $limit "$@"
        status=$?
    fi
    case $status in
        0) outcome=ok ;;
        77) outcome="not measured" ;;
        124) outcome="OUT OF TIME" failed=1 ;;
        *) outcome="FAILED ($status)" failed=1 ;;
    esac
    summary+=("$(printf '%-12s %4d s  %s' "$name" $((SECONDS - start)) "$outcome")")
}

if [[ -n ${WHEELS:-} ]]; then
    for wheel in "$WHEELS"/*.whl; do "$python" -m zipfile -e "$wheel" "$borrowed"; done
fi

# GPU images seldom have array-api-compat, but scikit-learn 1.7 and later carry a whole copy.
"$python" - "$borrowed" <<'PYTHON'
import sys
from importlib.util import find_spec
from pathlib import Path

if not find_spec("array_api_compat") and (sklearn := find_spec("sklearn")):
    copy = Path(sklearn.origin).parent / "externals" / "array_api_compat"
    if copy.is_dir():
        Path(sys.argv[1], copy.name).symlink_to(copy)
        print("array-api-compat is not installed, so scikit-learn's copy is used.")
PYTHON

marker=gpu
[[ $# -eq 1 ]] && marker="gpu or cuda_offline"
timings=("$python" "$root/benchmarks/gpu_timings.py" "$@")
tests=("$python" -m pytest -m "$marker" -q -rfE --tb=short -p no:cacheprovider "$root/tests/gpu")
# Most of their time goes to compiling, which several processes share out.
"$python" -c "import xdist" 2>/dev/null && tests+=(--numprocesses=auto --maxprocesses=8)

part machine 60 "${timings[@]}" machine
part tests 240 "${tests[@]}"
part study 120 "${timings[@]}" study
part signatures 120 "${timings[@]}" signatures
part stages 120 "${timings[@]}" stages
part fast-select 90 "${timings[@]}" fast-select

printf '\n== summary ==\n'
printf '%s\n' "${summary[@]}"
exit $failed
