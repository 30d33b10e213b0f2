"""Counts the tests that still pass through a chain of compilers, or on an external device.

benches/run agreement/chains CORPUS/offload
"""

import json
import sys
from collections import Counter

from harness import CROSSLIT, passing, run_backend

CHAINS = ["spirv-opt", "spirv-cross-glsl+glslang-spirv", "spirv-cross-hlsl+dxc-dxil"]
FEATURES = [
    *("Half", "Int16", "Int64", "Double", "SM_6_9", "DerivativesInCompute"),
    *("Int64GroupSharedAtomics", "Int64TypedResourceAtomics", "WaveSize_32"),
]


def share(corpus: str, tests: list[str], backend: str, config: str = "") -> None:
    results = run_backend(corpus, backend, config)
    verdicts = Counter(results[test]["verdict"] for test in tests)
    passed = verdicts["PASS"] / len(tests)
    print(f"{backend}: {passed:.1%} of {len(tests)}", dict(verdicts))


def main(corpus: str) -> None:
    tests = passing(corpus, "dxc-spirv/reference")
    for rest in CHAINS:
        share(corpus, tests, f"dxc-spirv+{rest}/reference")
    for compiler, api in (("dxc-dxil", "directx"), ("dxc-spirv", "vulkan")):
        features = FEATURES + ["VulkanInt64BufferAtomics"] * (api == "vulkan")
        command = json.dumps(f"'{CROSSLIT}' exec {{pipeline}} {{modules}}")
        table = f"[device.exec]\napi = '{api}'\ncommand = {command}\nfeatures = {features}\n"
        tests = passing(corpus, f"{compiler}/reference")
        share(corpus, tests, f"{compiler}/exec", table)


if __name__ == "__main__":
    main(sys.argv[1])
