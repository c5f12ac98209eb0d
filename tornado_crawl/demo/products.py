"""The goods of the shop, the API and the members' area, each computed from its number."""

from typing import NamedTuple

PER_PAGE = 10
SHOP_PAGES = range(1, 6)
SHOP_NUMBERS = range(1, PER_PAGE * len(SHOP_PAGES) + 1)
MEMBER_NUMBERS = range(1, 100_001)

_COLOURS = ("Moss", "Slate", "Amber", "Café", "Reed", "Ivory", "Indigo")
_THINGS = ("notebook", "lantern", "flask", "compass", "blanket", "map & case", "stool", "whistle")


class Product(NamedTuple):
    id: int
    name: str
    price: str


def product(number: int) -> Product:
    name = f"{_COLOURS[number % len(_COLOURS)]} {_THINGS[number % len(_THINGS)]} no. {number}"
    cents = 500 + number * 737 % 9000
    return Product(number, name, f"{cents / 100:.2f}")


def products_on(page: int) -> list[Product]:
    return [product(number) for number in SHOP_NUMBERS[(page - 1) * PER_PAGE : page * PER_PAGE]]
