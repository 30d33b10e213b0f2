"""Gives crosslit input that is past each stated limit, under a cap of 1 GB on its address space.

    benches/run mutation/limits [WORD]

A case holds if crosslit exits with an error of its own, which has the given words, within a second
of CPU time. WORD chooses the cases whose names have it.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from harness import CROSSLIT, cpu_seconds

CAP = ["prlimit", "--as=1000000000", "--cpu=5", "--core=0"]
MANY = 1_000_000
SHADER = "//--- source.wgsl\n@compute @workgroup_size(1) fn main() {}\n"
AMBER = """#!amber
SHADER compute s SPIRV-ASM
OpCapability Shader
END
BUFFER b DATA_TYPE uint32 SIZE 4 FILL 0
PIPELINE compute p
ATTACH s
BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0
END
"""


class Case(NamedTuple):
    name: str
    file: str
    text: Callable[[], str]
    words: str
    arguments: str = "run -j1 ."


def doubling(first: str, step: str, times: int = 60) -> str:
    return first + "".join(step.format(n=n + 1, m=n) for n in range(times))


def each(text: str, count: int) -> str:
    return "".join(text.format(n=n) for n in range(count))


def tests() -> Iterator[Case]:
    def case(name: str, text: Callable[[], str], words: str) -> Case:
        return Case(f"test: {name}", "a.test", text, words)

    yield case("size", lambda: SHADER + "\n" * (17 << 20), "16 MiB")
    yield case("sections", lambda: SHADER + each("//--- {n}.h\n", MANY), "at most")
    yield case("ENTRY lines", lambda: "// ENTRY: a\n" * MANY + SHADER, "at most")
    yield case("RUN lines", lambda: "RUN: :\n" * 2 * MANY, "at most")
    yield case("conditions", lambda: "RUN: :\n" + "XFAIL: a\n" * MANY, "at most")
    yield case("one condition", lambda: "RUN: :\nXFAIL: " + "a," * 8 * MANY, "at most")
    yield case("nested condition", lambda: "RUN: :\nXFAIL: " + "(" * MANY, "deep")
    yield case("nested %if", lambda: "RUN: echo " + "%if a %{ " * 100_000, "deep")
    yield case("long command", lambda: "RUN: echo " + "a " * 8 * MANY, "bytes")
    defines = "".join(
        f"DEFINE: %{{d{n + 1}}} = %{{d{n}}} %{{d{n}}}\n" for n in range(60)
    )
    bomb = f"DEFINE: %{{d0}} = a\n{defines}RUN: echo %{{d60}}\n"
    yield case("doubling DEFINE", lambda: bomb, "bytes")
    some = bomb.split("DEFINE: %{d20}")[0] + "RUN: echo %{d19}\n" * 2000
    once = f"DEFINE: %{{a}} = {'a' * MANY}\nRUN: echo " + "%{a}" * 100_000
    yield case("one wide DEFINE", lambda: once, "bytes")
    yield case("many long commands", lambda: some, "at most")


def pipelines() -> Iterator[Case]:
    def case(name: str, text: Callable[[], str], words: str) -> Case:
        whole = f"{SHADER}//--- pipeline.yaml\n"
        return Case(f"pipeline: {name}", "a.test", lambda: whole + text(), words)

    def buffers(keys: str, count: int = 1) -> str:
        line = "  - {{ Name: b{n}, Format: UInt32, " + keys + " }}\n"
        return "Buffers:\n" + each(line, count)

    image = "OutputProps: {{ Width: 65536, Height: 65536, Depth: 65536 }}"
    aliases = doubling("a0: &a0 [1, 1]\n", "a{n}: &a{n} [*a{m}, *a{m}]\n")
    yield case("nested lists", lambda: "Buffers: " + "[" * MANY, "nest")
    yield case("nested blocks", lambda: "Buffers:\n" + "- " * MANY, "nest")
    yield case("aliases", lambda: aliases, "alias")
    long = 'a: &a "' + "\\n" * MANY + '"\nb: [' + "*a, " * 100_000 + "]"
    yield case("aliases of a long text", lambda: long, "alias")
    yield case("one buffer", lambda: buffers("FillSize: 4000000000"), "bytes")
    yield case("all buffers", lambda: buffers("FillSize: 100000000", 100), "bytes")
    yield case(
        "filled buffers",
        lambda: buffers("FillSize: 100000000, FillValue: 1", 100),
        "bytes",
    )
    yield case("array", lambda: buffers("FillSize: 4, ArraySize: 4000000000"), "")
    yield case(
        "array's bytes", lambda: buffers("FillSize: 1000000, ArraySize: 60000"), "bytes"
    )
    yield case("resources", lambda: buffers("FillSize: 4, ArraySize: 60000", 1000), "")
    yield case("image", lambda: buffers(f"Channels: 4, FillSize: 16, {image}"), "")


def amber() -> Iterator[Case]:
    def case(name: str, text: Callable[[], str], words: str) -> Case:
        return Case(f"Amber: {name}", "a.amber", lambda: AMBER + text(), words)

    buffer = "BUFFER c{n} DATA_TYPE uint32 SIZE 25000000 FILL 1\n"
    series = "BUFFER c DATA_TYPE uint32 SIZE 4000000000 SERIES_FROM 0 INC_BY 1\n"
    first = "STRUCT s0\nfloat a\nEND\n"
    structs = doubling(first, "STRUCT s{n}\ns{m} a\ns{m} b\nEND\n")
    chain = doubling(first, "STRUCT s{n}\ns{m} a\nEND\n", 100_000)
    image = (
        "IMAGE i FORMAT R32_UINT DIM_3D WIDTH 65536 HEIGHT 65536 DEPTH 65536 FILL 0\n"
    )
    yield case("one buffer", lambda: series, "bytes")
    yield case("all buffers", lambda: each(buffer, 100), "bytes")
    many = buffer.replace("FILL 1", "SERIES_FROM 0 INC_BY 1")
    yield case("all series", lambda: each(many, 100), "bytes")
    yield case("image", lambda: image, "bytes")
    yield case("REPEAT", lambda: "REPEAT 4000000000\nRUN p 1 1 1\nEND\n", "")
    yield case("nested REPEAT", lambda: "REPEAT 2\n" * 100_000, "")
    yield case("doubling STRUCT", lambda: structs, "")
    yield case("nested STRUCT", lambda: chain + "?", "")
    yield case("steps", lambda: "RUN p 1 1 1\n" * MANY, "")
    script = "[compute shader]\n\n[test]\nssbo 0 subdata int 4000000000 1\n"
    computes = "[compute shader]\n\n[test]\n" + "compute 1 1 1\n" * MANY
    yield Case("Amber: VkScript's steps", "a.vkscript", lambda: computes, "limit")
    yield Case("Amber: VkScript's offset", "a.vkscript", lambda: script, "bytes")


def tables() -> Iterator[Case]:
    def case(name: str, body: str, words: str, head: str = "axes.a = [1]") -> Case:
        return Case(
            f"table: {name}", "a.table", lambda: f"{head}\n---\n{SHADER}{body}\n", words
        )

    def axes(count: int) -> str:
        return each(f"axes.a{{n}} = {list(range(10))}\n", count)

    loops = "<% for a in range(9999) %>" * 3 + "{}" + "<% endfor %>" * 3
    strings = doubling("%% set s0 = 'ab'\n", "%% set s{n} = s{m} ~ s{m}\n")
    lists = doubling("%% set s0 = [1]\n", "%% set s{n} = [s{m}, s{m}]\n")
    yield case("combinations", "", "combinations", axes(30))
    yield case("tests", "", "tests", axes(6))
    yield case("extends", "", "extends", "extends = 'a.table'")
    yield case("steps", loops.format(""), "")
    yield case("text", loops.format("a" * 1000), "")
    yield case(
        "captured text", "<% set s %>" + loops.format("a" * 1000) + "<% endset %>", ""
    )
    yield case("repeated string", "${'a' * 10000000000}", "")
    yield case("repeated list", "${([1] * 10000000000) | list}", "")
    yield case("doubling string", strings + "${s60}", "")
    yield case("doubling list", lists + "${s60}", "")
    yield case("indent", "${'a\\nb' | indent(10000000000)}", "")
    yield case("format", "${'%10000000000d' | format(1)}", "")
    yield case("recursion", "<% macro m() %>${m()}<% endmacro %>${m()}", "recursion")
    yield case("nested expression", "${" + "(" * 4000 + "}", "recursion")
    yield case("long expression", "${" + "1+" * MANY + "1}", "at most")
    yield case(
        "long condition", "", "at most", f"exclude = '{'1+' * MANY}1'\naxes.a = [1]"
    )
    yield case("elif", "%% if a\n" + "%% elif a\n" * 100_000, "at most")
    nest = "%% set n = namespace(a=1)\n%% for i in range(99999)\n%% set n.a = [n.a]\n%% endfor\n"
    yield case("nested value", nest + "${n.a}", "nested")


def documents() -> Iterator[Case]:
    def config(name: str, text: Callable[[], str], words: str) -> Case:
        return Case(f"config: {name}", "crosslit.toml", text, words)

    def rules(name: str, key: str, value: str, words: str) -> Case:
        text = f"[[expect]]\nverdict = 'pass'\n{key} = '{value}'"
        return Case(f"rules: {name}", "expectations.toml", lambda: text, words)

    def results(name: str, text: Callable[[], str], words: str) -> Case:
        return Case(f"results: {name}", "a.json", text, words, "report a.json")

    yield config("size", lambda: "#" * (9 << 20), "MiB")
    yield config(
        "nested lists", lambda: "features = " + "[" * 400_000, "crosslit.toml:1"
    )
    yield config("nested keys", lambda: "a." * 400_000 + "a = 1", "crosslit.toml:1")
    yield config("glob", lambda: f"exclude = ['{'{' * 400_000}']", "at most")
    yield rules("nested glob", "tests", "{a," * 250 + "}" * 250, "expectations.toml:")
    yield rules("regex", "message", "(a{1000}){1000}", "size limit")
    yield rules("nested regex", "message", "(" * MANY, "expectations.toml:")
    shard = '{"index": 1, "count": 18446744073709551615, "whole": 1, "digest": ""}'
    yield results("nesting", lambda: '{"a": ' + "[" * 10 * MANY, "a.json:1")
    yield results(
        "shards", lambda: f'{{"format": 1, "shard": {shard}, "results": []}}', "missing"
    )


def checks_and_modules() -> Iterator[Case]:
    def check(name: str, pattern: str, words: str) -> Case:
        text = f"CHECK: {pattern}\n"
        return Case(
            f"FileCheck: {name}", "a", lambda: text, words, "filecheck a --input-file a"
        )

    def module(name: str, text: str, words: str) -> Case:
        return Case(f"SPIR-V: {name}", "a.spvasm", lambda: text, words, "caps a.spvasm")

    yield check("nested regex", "{{" + "(" * MANY + "}}", "error")
    yield check("nested repeats", "{{" + "(" * 9 + "z" + "{255})" * 9 + "}}", "error")
    yield check("nested expression", "[[#" + "(" * MANY + "]]", "error")
    yield check("precision", "[[#%.4000000000d,1]]", "error")
    yield module("instruction", '%1 = OpString "' + "a" * MANY + '"', "")
    yield module("id", "%4294967295 = OpTypeVoid\n?", "")
    yield module("width", "%1 = OpTypeInt 4000000000 0\n%2 = OpConstant %1 1", "")


def holds(case: Case) -> bool:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as out:
        Path(folder, case.file).write_text(case.text())
        if case.file.endswith(".toml"):
            Path(folder, "a.test").write_text(SHADER)
        words = [CROSSLIT, *case.arguments.split()]
        child = subprocess.Popen(CAP + words, cwd=folder, stdout=out, stderr=out)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        text = out.read().decode(errors="replace")
    seconds = cpu_seconds(usage)
    error = next(
        (line for line in text.splitlines() if "error" in line), text[-200:]
    ).strip()
    refused = (
        child.returncode in (1, 2) and case.words in text and "panicked" not in text
    )
    verdict = "ok" if refused and seconds < 1 else "WRONG"
    print(
        f"{verdict:5} {case.name:34} {seconds:5.2f} s  exit {child.returncode:2}  {error[:120]!a}"
    )
    return verdict == "ok"


def main() -> int:
    word = "".join(sys.argv[1:])
    families = (tests, pipelines, amber, tables, documents, checks_and_modules)
    cases = [case for family in families for case in family() if word in case.name]
    held = sum(holds(case) for case in cases)
    print(f"{held} of {len(cases)} hold")
    return int(held < len(cases))


if __name__ == "__main__":
    sys.exit(main())
