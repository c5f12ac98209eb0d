"""Every row of the real DataTables and AG Grid, and every operation of Swagger UI."""

import mimetypes

import pytest

from tests.render import widgets
from tests.render.support import data, render
from tests.support import cli, read_csv, reply

pytestmark = pytest.mark.skipif(
    not widgets.MODULES.exists(), reason="run: npm install --prefix tests/render/apps"
)
PEOPLE = widgets.people(120)
NEXT = ".dt-paging-button.next"
GRID = {"each": ".ag-row", "field": {name: f"[col-id={name}]" for name in ("name", "town")}}


@pytest.fixture
def site(serve):
    routes = {"/people.json": data(PEOPLE)}
    for name, path in widgets.SCRIPTS.items():
        kind = {"Content-Type": mimetypes.guess_type(name)[0]}
        routes[f"/{name}"] = reply((widgets.MODULES / path).read_bytes(), headers=kind)
    return serve(routes)


def read(site, page, **options):
    site.routes["/"] = page
    return render(site, "/", **{"render": True, "field": {}, **options})["/"]


def test_datatables_gives_every_row_and_a_new_field_needs_no_browser(site):
    site.routes["/"] = widgets.datatable()
    job = (site.url, "--render", "--next", NEXT, "--items-only", "-o", "out.csv")
    assert "finds no link" not in cli(*job, "--table", "#people").stderr
    assert read_csv("out.csv") == PEOPLE
    site.log.clear()
    cli(*job, "--each", "tbody tr", "--field", "who=td", "--browser", "false")
    assert [row["who"] for row in read_csv("out.csv")] == [person["name"] for person in PEOPLE]
    assert site.log == []


@pytest.mark.long
@pytest.mark.parametrize("option", ["next", "click"])
def test_datatables_gives_every_row_with_no_selector_for_rows(site, option):
    record = read(site, widgets.datatable(), field={"who[]": "td:first-child"}, **{option: NEXT})
    assert record.fields["who"] == [person["name"] for person in PEOPLE]
    assert record.rendered == "settled"


@pytest.mark.long
def test_datatables_is_searched_and_then_paged(site):
    steps = ["select .dt-length>select 25", "fill 'input[type=search]' '\"Town 3\"'"]
    record = read(site, widgets.datatable(), do=steps[1:], next=NEXT, table="#people")
    assert record.items == [person for person in PEOPLE if person["town"] == "Town 3"]
    assert read(site, widgets.datatable(), do=steps[:1], table="#people").items == PEOPLE[:25]


@pytest.mark.long
def test_ag_grid_is_not_whole_until_it_is_scrolled(site):
    site.routes["/"] = widgets.ag_grid()
    job = (site.url, "--render", "--each", ".ag-row", "--field", "name=[col-id=name]")
    assert "it says that it has 121 rows" in cli(*job, status=3).stderr
    record = read(site, widgets.ag_grid(), scroll=True, **GRID)
    assert (record.items, record.rendered) == (PEOPLE, "settled")


@pytest.mark.long
def test_ag_grid_with_pages_that_scroll(site):
    page = widgets.ag_grid(pagination=True, paginationPageSize=50)
    record = read(site, page, scroll=True, next="[data-ref=btNext]", **GRID)
    assert (record.items, record.rendered) == (PEOPLE, "settled")


@pytest.mark.long
def test_ag_grid_with_more_columns_than_fit(site):
    columns = [f"c{n}" for n in range(16)]
    rows = [{name: f"{name} of {n}" for name in columns} for n in range(60)]
    site.routes["/people.json"] = data(rows)
    fields = {name: f"[col-id={name}]" for name in columns}
    record = read(site, widgets.ag_grid(columns), scroll=True, each=".ag-row", field=fields)
    assert (record.items, record.rendered) == (rows, "settled")


@pytest.mark.long
def test_swagger_ui_has_all_its_operations_opened(site):
    about = {"about[]": ".opblock-description"}
    record = read(site, widgets.swagger_ui(30), click=".opblock-summary-control", field=about)
    assert record.fields["about"] == [f"About thing {n}." for n in range(30)]
    assert record.rendered == "settled"
