"""Rows into a pandas DataFrame."""

import pandas as pd

from tornado_crawl import crawl

fields = {"name": "h1", "price": ".price::number"}
records = crawl("http://127.0.0.1:8888/shop/item/[1-50]", field=fields)
print(pd.DataFrame(records.rows).nlargest(3, "price").to_string())
