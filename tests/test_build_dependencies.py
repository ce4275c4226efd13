"""Which dependencies a build of memvault asks for on each kind of machine."""

import re
import runpy
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.tags import mac_platforms

from support.machine import CHECKOUT

LISTS = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["hatch"]["metadata"]["hooks"]["custom"]
choose = runpy.run_path(str(CHECKOUT / LISTS["path"]))["choose"]


def glibc(minor, processor="x86_64"):
    return [f"manylinux_2_{each}_{processor}" for each in range(17, minor + 1)]


def names(platforms, python, keyword_only=False):
    wanted = map(Requirement, choose(LISTS, platforms, keyword_only))
    return {each.name for each in wanted if not each.marker or each.marker.evaluate({"python_version": python})}


@pytest.mark.parametrize(
    ("platforms", "python", "has_wheel"),
    [
        (glibc(36), "3.14", True),
        (glibc(27, "aarch64"), "3.11", True),
        (glibc(36), "3.15", False),
        (glibc(26), "3.11", False),
        (glibc(36, "ppc64le"), "3.12", False),
        (["musllinux_1_2_x86_64", "linux_x86_64"], "3.12", False),
        (list(mac_platforms((10, 15), "x86_64")), "3.12", False),
        (list(mac_platforms((12, 0), "x86_64")), "3.12", True),
        (list(mac_platforms((12, 0), "arm64")), "3.13", False),
        (list(mac_platforms((13, 0), "arm64")), "3.13", True),
        (list(mac_platforms((15, 0), "x86_64")), "3.14", False),
        (list(mac_platforms((26, 0), "arm64")), "3.14", True),
    ],
)
def test_search_by_meaning_is_asked_for_only_where_it_has_wheels(platforms, python, has_wheel):
    added = names(platforms, python) - names(platforms, python, keyword_only=True)
    assert added == ({"onnxruntime", "tokenizers", "huggingface-hub"} if has_wheel else set())
    assert {"Whoosh", "numpy"} < names(platforms, python)


def test_only_an_old_glibc_gets_an_old_numpy():
    assert ["numpy<2.3" in str(choose(LISTS, glibc(minor), False)) for minor in (17, 27)] == [True, False]


def test_encryption_is_asked_for_only_where_it_has_wheels():
    macs = [list(mac_platforms(*each)) for each in (((10, 15), "x86_64"), ((11, 0), "arm64"), ((26, 0), "arm64"))]
    assert all("pyrage" in names(each, "3.15") for each in (glibc(17), glibc(36, "aarch64"), ["win_amd64"], *macs))
    without = ["musllinux_1_2_x86_64", "linux_x86_64"], ["win_arm64"], glibc(36, "ppc64le")
    assert not any("pyrage" in names(each, "3.12") for each in without)


def test_an_installation_gets_nothing_that_only_tests_import():
    def imported_in(folder):
        source = "\n".join(file.read_text() for file in (CHECKOUT / folder).rglob("*.py"))
        return {name.lower() for name in re.findall(r"(?m)^\s*(?:from|import) (\w+)", source)}

    installed = {Requirement(each).name.lower() for each in LISTS["dependencies"]}
    assert not installed & imported_in("tests") - imported_in("memvault")
