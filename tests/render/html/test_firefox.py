"""The tests that depend on the browser, once more in Firefox: drawing, layout, colours, focus, links and errors."""

import shutil

import pytest

from tests.render.html import test_charts, test_pages, test_tables
from tests.support import need

_DARK = {"layout.css.prefers-color-scheme.content-override": 0}


@pytest.fixture(scope="module")
def browser(playwright):
    """The channel drives an unpatched Firefox, by WebDriver BiDi. That emulates no media, so it is always dark."""
    program = need(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    firefox = playwright.firefox.launch(channel="moz-firefox", executable_path=program, firefox_user_prefs=_DARK)
    yield firefox
    firefox.close()


test_links = test_charts.test_a_mark_for_several_shapes_leads_to_just_those
test_search = test_charts.test_a_search_finds_no_part_of_a_line_s_number_or_of_its_file
test_keys = test_charts.test_a_chart_is_one_stop_for_the_tab_key_and_the_arrows_do_the_rest
test_focus = test_charts.test_the_focus_stays_visible_after_a_link_after_back_and_after_a_redraw
test_fingers = test_charts.test_on_a_phone_all_that_can_be_pressed_is_as_large_as_a_finger
test_dark = test_charts.test_the_faintest_cell_stands_out_on_a_dark_screen
test_figures = test_tables.test_the_script_spells_figures_as_the_markup_does
test_markup = test_pages.test_text_from_a_log_stays_text_and_its_marks_still_lead_to_their_rows


def test_errors(show, troubles):
    test_charts.test_an_error_shows_in_its_card_and_stops_nothing_else("gemm-time", '"grids":', '"x":', show, troubles)


@pytest.mark.parametrize("name", ["sites", "series"])
def test_layout(name, show):
    test_pages.test_nothing_overlaps_or_is_cut_on_a_desk_a_phone_or_paper(name, show)
