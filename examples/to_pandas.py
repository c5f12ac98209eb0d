"""Records into a pandas DataFrame."""

import pandas as pd

from tornado_crawl import crawl

records = crawl("http://127.0.0.1:8888/shop/item/[1-50]", field={"name": "h1", "price": ".price"})
table = pd.DataFrame({"url": record.url, **record.fields} for record in records)
table["price"] = table["price"].str.removeprefix("€").astype(float)
print(table.nlargest(3, "price").to_string())
