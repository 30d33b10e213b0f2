"""Times ray queries on the reference device and on lavapipe, in scenes of growing size.

The scene is a bumpy sheet of triangles, and 65,536 rays fall on it. A ray's time is the CPU time
of a further dispatch, so it leaves out reading and building the scene.
"""

import math
import random
import struct
import subprocess
import tempfile
from pathlib import Path

from harness import CROSSLIT, DEVICES, cost

RAYS = 65536
FURTHER = 20
SHADER = """
RWStructuredBuffer<float> r : register(u0);
RaytracingAccelerationStructure scene : register(t1);
[numthreads(64, 1, 1)]
void main(uint i : SV_DispatchThreadID) {
  RayDesc ray = { float3((i % 256 + 0.37) / 256, (i / 256 + 0.61) / 256, 1), 0, float3(0.01, 0.02, -1), 9 };
  RayQuery<RAY_FLAG_NONE> q;
  q.TraceRayInline(scene, 0, 0xff, ray);
  q.Proceed();
  r[i] = q.CommittedStatus() ? q.CommittedRayT() : 0;
}
"""
PIPELINE = """
Buffers:
  - {{ Name: r, Format: Float32, FillSize: {size} }}
  - {{ Name: corners, Format: Float32, File: corners }}
AccelerationStructures:
  BLAS: [{{ Name: sheet, Triangles: [{{ VertexBuffer: corners, VertexCount: {corners} }}] }}]
  TLAS: [{{ Name: scene, Instances: [{{ BLAS: sheet }}] }}]
DispatchParameters: {{ DispatchGroupCount: [{groups}] }}
Steps: [{steps}]
"""


def sheet(side: int) -> bytes:
    chance = random.Random(1)
    heights = [[chance.random() for _ in range(side + 1)] for _ in range(side + 1)]
    square = [(0, 0), (1, 0), (0, 1), (1, 1), (0, 1), (1, 0)]
    points = [
        (x + a, y + b) for x in range(side) for y in range(side) for a, b in square
    ]
    return b"".join(
        struct.pack("3f", x / side, y / side, heights[x][y] / side) for x, y in points
    )


def seconds(folder: Path, corners: int, dispatches: int, device: str) -> float:
    steps = ", ".join(["{ Dispatch: {} }"] * dispatches)
    text = PIPELINE.format(
        size=4 * RAYS, corners=corners, groups=RAYS // 64, steps=steps
    )
    (folder / "pipeline.yaml").write_text(text)
    flags = ["--quiet", *DEVICES, "--device", device]
    command = [CROSSLIT, "exec", *flags, "pipeline.yaml", "shader"]
    return min(cost(command, folder)[0] for _ in range(3))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "source.hlsl").write_text(SHADER)
        command = (
            "dxc -T cs_6_5 -spirv -fspv-target-env=vulkan1.3 source.hlsl -Fo shader"
        )
        subprocess.run(command.split(), cwd=folder, check=True)
        for triangles in (1000, 10000, 100000):
            side = math.ceil(math.sqrt(triangles / 2))
            (folder / "corners").write_bytes(sheet(side))
            for device in ("reference", "lavapipe"):
                one, many = (
                    seconds(folder, 6 * side**2, it, device) for it in (1, 1 + FURTHER)
                )
                each = 1e9 * (many - one) / FURTHER / RAYS
                print(
                    f"{2 * side**2:6} triangles, {device:9}: {each:4.0f} ns a ray, "
                    f"{1000 * one:4.0f} ms for a job of one dispatch"
                )


if __name__ == "__main__":
    main()
