"""Times draws on the reference device, beside lavapipe. Times are CPU time without compilation.

benches/run speed/draws
"""

import random
import subprocess
import tempfile
from pathlib import Path

import yaml  # type: ignore[import-untyped]
from reference import Pipeline, execute

from harness import DEVICES

VERTEX = """#version 460
layout(location = 0) in vec2 corner;
layout(location = 0) out vec2 place;
void main() { gl_Position = vec4(corner, 0.5, 1); place = corner; }
"""
FRAGMENT = """#version 460
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 colour;
void main() {{ float a = place.x, b = place.y; {body} colour = vec4(a, b, a, 1); }}
"""
SAMPLING = "layout(binding = 0) uniform sampler2D image;\nvoid main"
# Each but the first has about 100 operations on floats.
BODIES = {
    "plain": "",
    "arithmetic": "a = a * b + 0.25; b = b * 0.75 - a * 0.5;" * 20,
    "functions": "a = sin(a) + sqrt(abs(b)); b = max(a * b, exp2(-a));" * 13,
    "branches": "if (a > b) { a = a * 0.5 - b; } else { b = b * a - 0.25; } a += 0.1;"
    * 17,
    "derivatives": "a = a * b + dFdx(a); b = b * 0.75 - dFdy(b) * a;" * 14,
    "textures": "a += texture(image, vec2(a, b) * 0.5).x * 0.01;" * 2
    + "a = a * b + 0.25; b = b * 0.75 - a * 0.5;" * 18,
}
WHOLE = [-1.0, -1.0, 3.0, -1.0, -1.0, 3.0]


def compile_shaders(folder: Path, name: str) -> None:
    fragment = FRAGMENT.format(body=BODIES[name])
    if "image" in fragment:
        fragment = fragment.replace("void main", SAMPLING)
    for file, text in (("a.vert", VERTEX), ("a.frag", fragment)):
        (folder / file).write_text(text)
        command = ["glslang", "--quiet", "-V", file, "-o", file[2:]]
        subprocess.run(command, cwd=folder, check=True)


def pipeline_of(side: int, corners: list[float], draws: int) -> Pipeline:
    def image(name: str, width: int) -> Pipeline:
        shape = {"Width": width, "Height": width}
        return {"Name": name, "Format": "UNorm8", "Channels": 4, "OutputProps": shape}

    attribute = {"Format": "Float32", "Channels": 2}
    return {
        "Buffers": [
            {**image("image", 256), "Fill": {"Random": 1}},
            image("colour", side),
            {"Name": "corners", "Format": "Float32", "Data": corners},
        ],
        "Samplers": [{"Name": "image"}],
        "Bindings": {
            "RenderTarget": "colour",
            "VertexBuffer": "corners",
            "VertexAttributes": [attribute],
        },
        "Steps": [{"Clear": {"Name": "colour"}}, *({"Draw": {}} for _ in range(draws))],
    }


def each_draw(
    folder: Path, device: str, side: int, corners: list[float], further: int = 100
) -> tuple[float, float]:
    """The CPU milliseconds of a further draw, and the peak megabytes."""
    flags = [*DEVICES, "--device", device]
    runs = []
    for draws in (1, 1 + further):
        text = yaml.safe_dump(pipeline_of(side, corners, draws))
        (folder / "pipeline.yaml").write_text(text)
        runs.append(execute(folder, "vert frag", *flags))
    return 1000 * (runs[1][0] - runs[0][0]) / further, runs[0][1]


def small_triangles(count: int) -> list[float]:
    """Each covers about eight pixels of 1,024 by 1,024."""
    generator = random.Random(1)
    corners = []
    for _ in range(count):
        x, y = (round(generator.uniform(-1, 1), 4) for _ in "xy")
        corners += [x, y, x + 1 / 128, y, x, y + 1 / 128]
    return corners


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in BODIES:
            compile_shaders(folder, name)
            ours, theirs = (
                each_draw(folder, device, 1024, WHOLE)[0]
                for device in ("reference", "lavapipe")
            )
            print(
                f"{name:12} {ours:6.1f} ms, on lavapipe {theirs:6.1f} ms: {ours / theirs:5.2f}"
            )
        compile_shaders(folder, "arithmetic")
        time, _ = each_draw(folder, "reference", 2, WHOLE, further=1000)
        print(f"2 by 2 pixels: {time:.3f} ms")
        for side in (1024, 4096):
            time, peak = each_draw(folder, "reference", side, WHOLE, further=2)
            print(f"{side} by {side} pixels: {time:.0f} ms, {peak:.0f} MB")
        for count in (10_000, 100_000):
            corners = small_triangles(count)
            time, peak = each_draw(folder, "reference", 1024, corners, further=2)
            print(f"{count} small triangles: {time:.0f} ms, {peak:.0f} MB")


if __name__ == "__main__":
    main()
