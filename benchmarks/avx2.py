"""Run a benchmark on one thread as a laptop would: with AVX2, but no AVX-512, bfloat16 or VNNI.

Usage: python benchmarks/avx2.py SCRIPT [ARGUMENT ...]
"""

import os
import runpy
import sys

# Each library reads its limit once, as it loads.
LIMITS = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "OMP_NUM_THREADS": "1",
}


def limits_in_effect() -> dict[str, bool]:
    """What each library says of itself. MKL names its instructions only on Intel's processors."""
    import numba
    import numpy as np
    import threadpoolctl
    import torch

    double = numba.njit(lambda x: 2 * x)
    double(np.ones(64))
    blas = [one for one in threadpoolctl.threadpool_info() if one["internal_api"] == "openblas"]
    sums = np.lib.introspect.opt_func_info("^add$", "float32")["add"]["fff"]
    return {
        "torch": torch.backends.cpu.get_cpu_capability() == "AVX2",
        "oneDNN": not torch.ops.mkldnn._is_mkldnn_bf16_supported(),
        "OpenBLAS": all(one["architecture"] == "Haswell" for one in blas),
        "numpy": sums["current"] == "X86_V3",
        "numba": "zmm" not in double.inspect_asm(double.signatures[0]),
    }


if __name__ == "__main__":
    os.environ.update(LIMITS)
    if ignored := [name for name, holds in limits_in_effect().items() if not holds]:
        sys.exit(f"Not limited to AVX2: {', '.join(ignored)}.")
    sys.argv = sys.argv[1:]
    runpy.run_path(sys.argv[0], run_name="__main__")
