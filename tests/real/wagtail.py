"""A Wagtail site of short pages, some for members only. Its member has no part in the admin."""

from tests.real.django_site import DjangoSite, serve
from tests.real.software import MEMBER, PASSWORD, TITLES, USER

#: The titles of each section's pages.
SECTIONS = {
    "About": ("Administration", "History", "Management", "Contact"),
    "Services": ("Refund", "Cancel a booking", "Renew", "Subscribe", "Removal", "Block bookings"),
    "Help": (*TITLES, "Reset your password", "Uninstall"),
    "Members": ("Minutes", "Approve the budget", "Leave the club"),
}
APPS = ("contrib.redirects", "sites", "users", "snippets", "documents", "images", "search", "admin")
PAGE = """{% load static wagtailcore_tags wagtailuserbar %}<!DOCTYPE html><html lang="en">
<title>{{ page.title }}</title>{% wagtailuserbar %}
<header><a href="/">Birds</a> {% if user.is_authenticated %}<span class="user">{{ user }}</span>
{% else %}<a href="/_util/login/">Log in</a>{% endif %}</header>
<main><h1>{{ page.title }}</h1><p>{{ page.search_description }}</p>
<ul>{% for child in page.get_children.live %}
<li><a href="{% pageurl child %}">{{ child.title }}</a></li>{% endfor %}</ul></main>
<script src="{% static 'admin/js/cancel.js' %}"></script></html>"""


def slug(title):
    return title.lower().replace(" ", "-")


class Wagtail(DjangoSite):
    admin, login = "/admin/", "/_util/login/"
    member = ".user"
    endless = r"[?&](ordering|next|p)=|^[^?]*/static/"
    change = ("/admin/pages/7/edit/", {})

    def set_up(self):
        super().set_up()
        for section, titles in SECTIONS.items():
            self.pages[section] = f"/{slug(section)}/"
            self.pages |= {title: f"/{slug(section)}/{slug(title)}/" for title in titles}


def fill(host):
    from django.conf import settings
    from django.contrib.auth.models import User
    from wagtail.contrib.redirects.models import Redirect
    from wagtail.models import Page, Site

    def publish(parent, title):
        page = Page(title=title, slug=slug(title), search_description=f"About {title}.", owner=ada)
        parent.add_child(instance=page).save_revision(user=ada).publish(user=ada)
        return Page.objects.get(pk=page.pk)

    settings.WAGTAILADMIN_BASE_URL = f"http://{host}"
    Site.objects.update(hostname="127.0.0.1", port=host.partition(":")[2])
    ada = User.objects.create_superuser(USER, f"{USER}@example.org", PASSWORD)
    User.objects.create_user(MEMBER, f"{MEMBER}@example.org", PASSWORD)
    home = Site.objects.get().root_page
    for name, titles in SECTIONS.items():
        section = publish(home, name)
        for title in titles:
            publish(section, title)
    section.view_restrictions.create(restriction_type="login")
    draft = home.add_child(instance=Page(title="A draft", slug="draft", live=False, owner=ada))
    draft.save_revision(user=ada)
    draft.get_workflow().start(draft, ada)
    Redirect.add_redirect("/old", section)


def routes():
    from django.urls import include, path

    areas = {"admin/": "wagtail.admin", "documents/": "wagtail.documents", "": "wagtail"}
    return [path(prefix, include(f"{package}.urls")) for prefix, package in areas.items()]


if __name__ == "__main__":
    serve(
        fill,
        routes,
        apps=[*(f"wagtail.{app}" for app in APPS), "wagtail", "taggit", "django_filters"],
        templates={"wagtailcore/page.html": PAGE},
        middleware=["wagtail.contrib.redirects.middleware.RedirectMiddleware"],
        LOGIN_REDIRECT_URL="/",
        WAGTAIL_SITE_NAME="Birds",
        WAGTAIL_ENABLE_UPDATE_CHECK=False,
        WAGTAIL_GRAVATAR_PROVIDER_URL=None,
    )
