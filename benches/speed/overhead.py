"""Prints the time that a test spends outside compilers and validators. It needs Linux.

benches/run speed/overhead CORPUS/offload
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import CROSSLIT, Result, read_results

BACKENDS = ["dxc-dxil/reference", "dxc-spirv/reference"]


def run(tests: str, backend: str) -> tuple[list[Result], float]:
    """The results, and the seconds of CPU that crosslit used without its children."""
    with tempfile.NamedTemporaryFile() as file:
        command = [CROSSLIT, "run", tests]
        command += ["-j1", "--backend", backend, "--json", file.name]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            fields = Path(f"/proc/{child.pid}/stat").read_text().split(")")[-1].split()
        cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        return read_results(file.name), cpu


def main(tests: str) -> None:
    for backend in BACKENDS:
        results, cpu = run(tests, backend)
        executed = [result for result in results if "execute" in result["ran"]]
        tools = median(result["tool_seconds"] for result in executed)
        ours = median(result["seconds"] - result["tool_seconds"] for result in executed)
        print(
            f"{backend}: {len(executed)} tests executed; median {1000 * tools:.2f} ms in tools "
            f"and {1000 * ours:.2f} ms outside; mean {1000 * cpu / len(executed):.2f} ms of our CPU"
        )


if __name__ == "__main__":
    main(sys.argv[1])
