"""Pages with the real DataTables, AG Grid and Swagger UI. The benchmarks use them too."""

import json
from pathlib import Path

MODULES = Path(__file__).with_name("apps") / "node_modules"
SCRIPTS = {
    "datatables.js": "datatables.net/js/dataTables.min.js",
    "ag-grid.js": "ag-grid-community/dist/ag-grid-community.min.js",
    "swagger-ui.js": "swagger-ui-dist/swagger-ui-bundle.js",
    "swagger-ui.css": "swagger-ui-dist/swagger-ui.css",
}


def people(count):
    return [{"name": f"Person {n:04}", "town": f"Town {n % 7}"} for n in range(count)]


def datatable(**options):
    """It shows the rows of /people.json, ten to a page."""
    options = {
        "ajax": {"url": "/people.json", "dataSrc": "", "cache": True},
        "order": [],
        **options,
    }
    options["columns"] = [{"data": name, "title": name} for name in ("name", "town")]
    return (
        "<!doctype html><title>People</title><table id=people></table>"
        "<script src=/datatables.js></script>"
        f"<script>new DataTable('#people', {json.dumps(options)})</script>"
    )


def ag_grid(columns=("name", "town"), **options):
    """It has elements only for those rows of /people.json that are in view."""
    options["columnDefs"] = [{"field": name} for name in columns]
    return (
        "<!doctype html><title>People</title><div id=grid style='height: 500px'></div>"
        "<script src=/ag-grid.js></script>"
        "<script>fetch('/people.json').then(answer => answer.json()).then(rowData =>"
        f" agGrid.createGrid(grid, {{rowData, ...{json.dumps(options)}}}))</script>"
    )


def swagger_ui(operations):
    paths = {
        f"/things/{n}": {"get": {"description": f"About thing {n}.", "responses": {}}}
        for n in range(operations)
    }
    spec = {"openapi": "3.0.0", "info": {"title": "Things", "version": "1"}, "paths": paths}
    options = {"dom_id": "#ui", "spec": spec, "validatorUrl": None}  # which is another host's
    return (
        "<!doctype html><title>API</title><link rel=stylesheet href=/swagger-ui.css><div id=ui>"
        "</div><script src=/swagger-ui.js charset=utf-8></script>"
        f"<script>SwaggerUIBundle({json.dumps(options)})</script>"
    )
