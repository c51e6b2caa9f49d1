"""Every family, on every target, against scikit-learn."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sideband import compile_model, toolchain
from sideband.compiler import Graph, lower


def test_a_family_agrees_in_numpy_on_the_host_and_on_the_chip(rig, family, tmp_path):
    models, cases = [], []
    for classes in (2, 4):
        estimator, x = rig.fitted(family, classes)
        lower(estimator).save(tmp_path)
        fastest, *_, smallest = compile_model(Graph.load(tmp_path), f"fast{classes}").layouts()
        models += [fastest, replace(smallest, name=f"small{classes}")]
        cases += [(estimator, x), (estimator, x[::8])]
    for target in (rig.in_numpy, rig.on_host, rig.on_chip):
        for answer, case in zip(target(models, [x for _, x in cases]), cases, strict=True):
            rig.assert_agrees(answer, *case)


def test_a_family_agrees_in_micropython(rig, family, program):
    for classes in (2, 4):
        estimator, x = rig.fitted(family, classes)
        rows = np.vstack([x[::100], np.full((1, 10), np.inf)])
        labels, p = rig.in_micropython(program("micropython"), compile_model(estimator), rows)
        rig.assert_agrees((labels[:-1], p[:-1]), estimator, rows[:-1])
        assert labels[-1] == -1


def test_all_families_build_as_one_program_with_no_warning_and_no_libm(rig, program, tmp_path):
    models = [compile_model(rig.fitted(name, 4)[0], name) for name in rig.FAMILIES]
    for name, text in rig.sources(models).items():
        (tmp_path / name).write_text(text)
    chip = ["-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]
    zig = [sys.executable, "-m", "ziglang", "cc", *toolchain.CHIP_FLAGS]
    for command in (
        [*zig, "-xc++", "-O0", "-fno-sanitize=all", "-g0"],
        [program("arm-none-eabi-g++"), *chip, "-xc++", "-std=c++11", "-O0"],
        [program("arm-none-eabi-gcc"), *chip, "-std=c99", "-O2"],
    ):
        arguments = [*command, *rig.STRICT, "-c", "main.c", "-o", "main.o"]
        run = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        assert (run.returncode, run.stderr) == (0, "")
    needed = subprocess.check_output([program("arm-none-eabi-nm"), "-uj", tmp_path / "main.o"])
    assert {n for n in needed.split() if not n.startswith(b"__aeabi_")} <= {b"memcpy", b"memset"}


@pytest.mark.parametrize("name", ["relu", "svc_rbf", "neighbours"])
def test_the_assembly_gives_the_bits_of_the_c_beside_it(rig, program, name):
    program("arm-none-eabi-gcc")
    estimator, x = rig.fitted(name, 4)
    models, tables = [compile_model(estimator, "m")], [x[:300]]
    (fast,) = rig.on_chip(models, tables, "gcc", ["-ffp-contract=off"])
    (plain,) = rig.on_host(models, tables)
    assert "vldmia" in models[0].header
    np.testing.assert_array_equal(fast[0], plain[0])
    np.testing.assert_array_equal(fast[1], plain[1])


@settings(max_examples=14)
@given(
    name=st.sampled_from(
        ["relu", "tanh", "lda", "qda", "bayes", "svc_rbf", "forest", "neighbours"]
    ),
    features=st.integers(3, 33),
    classes=st.integers(2, 6),
    decade=st.integers(-6, 6),
    offset=st.sampled_from([0, -3, 1000]),
    seed=st.integers(0, 99),
)
def test_shapes_and_scales_do_not_matter(rig, name, features, classes, decade, offset, seed):
    x, y = rig.table(700, features, classes, seed)
    x = ((x / x.std(axis=0) + offset) * 10.0**decade).astype(np.float32).astype(float)
    estimator = rig.fit(rig.FAMILIES[name](), x[:400], y[:400])
    (answer,) = rig.on_chip([compile_model(estimator)], [x[300:]])
    rig.assert_agrees(answer, estimator, x[300:])
