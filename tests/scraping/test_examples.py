import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import cli, read_csv

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, practice):
    text = (EXAMPLES / name).read_text("utf-8")
    Path(name).write_text(text.replace("http://127.0.0.1:8888/", practice), "utf-8")
    if name.endswith(".toml"):
        return cli("--job", name, env={"SHOP_PASSWORD": "lovelace"}).stdout
    return subprocess.check_output([sys.executable, name], text=True)


@pytest.mark.parametrize(
    ("name", "output", "count"),
    [
        ("range_to_csv.toml", "items.csv", 50),
        ("login.toml", "members.csv", 200),
        ("json_api.py", "products.csv", 50),
    ],
)
def test_a_recipe_writes_every_product(practice, name, output, count):
    run(name, practice)
    assert len({row["name"] for row in read_csv(output) if row["price"]}) == count


@pytest.mark.parametrize(("name", "count"), [("listing.py", 50), ("to_pandas.py", 3)])
def test_a_recipe_prints_its_products(practice, name, count):
    assert run(name, practice).count(" no. ") == count
