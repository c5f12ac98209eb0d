"""A django-oscar shop. Both accounts have addresses, an order, a wish list and a full basket."""

from decimal import Decimal

from tests.real.django_site import DjangoSite, serve
from tests.real.software import MEMBER, PASSWORD, TITLES, USER, exactly

#: The shop's products, by category.
PRODUCTS = {
    "Books": (*TITLES, "Buy again and again", "The default setting"),
    "Clearance": ("Reset button", "Stain remover", "Cancel culture", "Checkout counter"),
    "Subscriptions": ("Seeds by the month", "Block of suet"),
}
#: Oscar's own takes jQuery from a CDN.
BASE = """{% extends "oscar/base.html" %}{% load static %}{% block cdn_scripts %}
<script src="{% static 'oscar/js/jquery/jquery.min.js' %}"></script>{% endblock %}"""
CONTEXT = ("search.context_processors.search_form", "checkout.context_processors.checkout")
CONTEXT += ("communication.notifications.context_processors.notifications",)


class Oscar(DjangoSite):
    front, admin, login = "/catalogue/", "/dashboard/", "/accounts/login/"
    form = ("login-username", "login-password")
    member = "#logout_link"
    endless = r"[?&](sort|sort_by|next)=|^[^?]*/static/"
    change = ("/accounts/addresses/2/default_for_shipping/", {})
    #: Oscar counts the views of each product and by each user, and their searches.
    restless = (
        *DjangoSite.restless,
        *("analytics_productrecord", "analytics_userrecord"),
        *("analytics_userproductview", "analytics_usersearch", "thumbnail_kvstore"),
    )

    def set_up(self):
        super().set_up()
        for number, title, slug in self.query("SELECT id, title, slug FROM catalogue_product"):
            self.pages[title] = f"/catalogue/{slug}_{number}/"
        for number, name, slug in self.query("SELECT id, name, slug FROM catalogue_category"):
            self.content[name] = exactly(f"/catalogue/category/{slug}_{number}/")
        self.content |= {
            "A review": r"^/catalogue/[\w-]+/reviews/1/$",
            "The profile": r"^/accounts/profile/$",
            "The addresses": r"^/accounts/addresses/$",
            "The orders": r"^/accounts/orders/$",
            "An order": r"^/accounts/orders/\d+/$",
            "A wish list": r"^/accounts/wishlists/(?!create)\w+/$",
            "The basket": r"^/basket/$",
        }

    def _credentials_of(self, user):
        credentials = super()._credentials_of(f"{user}@example.org")
        credentials["form"]["login_submit"] = "Log In"
        return credentials


def fill(host):
    from django.contrib.auth.models import User
    from django.contrib.sites.models import Site
    from oscar.apps.address.models import Country
    from oscar.apps.catalogue.models import Category
    from oscar.test.factories import create_product

    Site.objects.update(domain=host)
    Country.objects.create(iso_3166_1_a2="GB", printable_name="UK", is_shipping_country=True)
    products = []
    for name, titles in PRODUCTS.items():
        category = Category.add_root(name=name)
        for title in titles:
            price = Decimal(len(title))
            products.append(create_product(title=title, price=price, num_in_stock=50))
            products[-1].categories.add(category)
    ada = User.objects.create_superuser(USER, f"{USER}@example.org", PASSWORD)
    charles = User.objects.create_user(MEMBER, f"{MEMBER}@example.org", PASSWORD)
    products[0].reviews.create(user=charles, score=5, title="Remove all doubt", body="Good.")
    for customer in (ada, charles):
        go_shopping(customer, products)


def go_shopping(user, products):
    from oscar.apps.order.models import ShippingAddress
    from oscar.apps.partner.strategy import Default
    from oscar.test.factories import create_order

    def basket_of(chosen):
        basket = user.baskets.create()
        basket.strategy = Default()
        for product in chosen:
            basket.add_product(product)
        return basket

    address = {"last_name": user.username, "postcode": "N1 9GU", "country_id": "GB"}
    for number in (1, 2, 3):
        defaults = dict.fromkeys(("is_default_for_shipping", "is_default_for_billing"), number == 1)
        user.addresses.create(line1=f"{number} Dorset Street", **address, **defaults)
    shipping = ShippingAddress.objects.create(line1="1 Dorset Street", **address)
    create_order(basket=basket_of(products[:2]), user=user, shipping_address=shipping)
    basket_of(products[2:4])
    for name, wishes in {"Birthday": products[4:7], "Some day": products[7:8]}.items():
        wish_list = user.wishlists.create(name=name)
        for product in wishes:
            wish_list.add(product)


def routes():
    from django.apps import apps
    from django.urls import include, path
    from haystack.backends.simple_backend import SimpleSearchQuery

    # Without a search server, Oscar's filters would match nothing. So each list has every product.
    SimpleSearchQuery.build_query = lambda _: "*"
    shop = apps.get_app_config("oscar").urls[0]
    return [path("i18n/", include("django.conf.urls.i18n")), path("", include(shop))]


def main():
    import oscar
    from oscar import defaults

    apps = [*oscar.INSTALLED_APPS, "sorl.thumbnail"]
    labels = {app.split(".apps.")[-2].split(".")[-1] for app in apps if ".apps." in app}
    labels |= {"admin", "auth", "contenttypes", "sites", "flatpages"}
    serve(
        fill,
        routes,
        apps=apps,
        templates={"oscar/base.html": BASE},
        middleware=["oscar.apps.basket.middleware.BasketMiddleware"],
        context=[*(f"oscar.apps.{c}" for c in CONTEXT), "oscar.core.context_processors.metadata"],
        AUTHENTICATION_BACKENDS=["oscar.apps.customer.auth_backends.EmailBackend"],
        HAYSTACK_CONNECTIONS={
            "default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}
        },
        LOGIN_REDIRECT_URL="/accounts/",
        MIGRATION_MODULES=dict.fromkeys(labels),  # the tables are made at once, which is quicker
        **{name: value for name, value in vars(defaults).items() if name.startswith("OSCAR_")},
    )


if __name__ == "__main__":
    main()
