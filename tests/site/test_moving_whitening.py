"""Both panels of the whitening figure show wiener_lib's answer, wherever the sample points."""

import re

import numpy as np
import pytest
from moving import lines, numbers, run_chapter, settings, swipe_square
from numpy.testing import assert_allclose
from visitor import DEVICES

import wiener_lib as wl

PAGE = "book/05-projection.html"


@pytest.fixture(scope="module")
def chapter():
    return run_chapter("05-projection", "fig-move-whitening")


def basis(x):
    return wl.spaces.trigonometric(1)(x)[:, 1:]


def assert_figure_is_the_librarys(page, chapter):
    """Returns the angle, in degrees, at which the two lines meet in each panel."""
    x, ends = np.radians(settings(page)), [0, np.pi / 2]
    prior = wl.Prior.from_basis(basis, chapter.R_plane)
    f_m = np.linalg.solve(basis(ends), wl.learn(prior, x, basis(x) @ chapter.f).mean(ends))
    *readouts, captured = page.locator(".moving output").all_text_contents()
    total = np.trace(chapter.R_plane)
    expected = [total - wl.generalization_error(prior, x).total, total]
    assert_allclose(numbers(captured), expected, atol=5.1e-4)

    angles = []
    panels, stretches = page.locator(".square").all(), [np.eye(2), chapter.root_plane]
    for panel, stretch, readout in zip(panels, stretches, readouts, strict=True):
        assert_allclose(lines(panel, ".truth")[0][0] @ stretch, chapter.f, atol=1e-9)
        assert_allclose(lines(panel, ".answer")[0][0] @ stretch, f_m, atol=1e-9)
        [level], [answers] = lines(panel, ".level"), lines(panel, ".active:not(.dots)")
        assert_allclose((level @ stretch - chapter.f) @ basis(x).T, 0, atol=1e-9)
        assert_allclose(np.linalg.det([answers[0] @ stretch, f_m]), 0, atol=1e-9)
        u, v = level[1] - level[0], answers[1] - answers[0]
        angles.append(np.degrees(np.arccos(abs(u @ v) / np.hypot(*u) / np.hypot(*v))))
        assert int(re.search(r"(\d+)°", readout)[1]) == round(angles[-1])
    assert angles[1] == pytest.approx(90)
    return angles


def test_the_cloud_is_the_chapters(visit, chapter):
    plain, whitened = visit(PAGE).page.locator(".square").all()
    cloud, round_cloud = (np.array(lines(panel, ".cloud"))[:, 0] for panel in (plain, whitened))
    assert_allclose(cloud[::2], chapter.cloud, atol=5.1e-4)
    assert_allclose(round_cloud.T @ round_cloud / len(round_cloud), np.eye(2), atol=1e-3)


def test_keys_and_buttons_turn_the_sample(visit, chapter):
    page = visit(PAGE).page
    assert settings(page) == [115]
    keys = {"ArrowRight": 116, "PageUp": 152, "End": 360, "PageDown": 324, "Home": 0}
    for key, angle in keys.items():
        page.get_by_role("slider").press(key)
        assert settings(page) == [angle]
        assert_figure_is_the_librarys(page, chapter)
    for name, angle in ("Along the long axis", 90), ("Between the axes", 51):
        page.get_by_role("button", name=name).press("Enter")
        assert round(assert_figure_is_the_librarys(page, chapter)[0]) == angle
    assert page.url.endswith(PAGE)


@pytest.mark.parametrize("device", DEVICES)
def test_the_sample_follows_the_pointer(visit, chapter, device):
    page = visit(PAGE, device).page
    swipe_square(page.locator(".square").first, device, (-0.2, 0.4), (-0.4, -0.4))
    assert settings(page) == pytest.approx([225], abs=1)
    assert_figure_is_the_librarys(page, chapter)
