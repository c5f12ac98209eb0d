"""Django's admin, with flat pages as the site's content. Its member may view them there."""

from tests.real.django_site import DjangoSite, serve
from tests.real.software import MEMBER, PASSWORD, TITLES, USER

PAGE = """<title>{{ flatpage.title }}</title>{{ flatpage.content }}
{% if user.is_authenticated %}<a class=user href=/admin/>{{ user }}</a>{% endif %}"""
PAGES = {title: f"/help/{title.lower().replace(' ', '-')}/" for title in TITLES}


class DjangoAdmin(DjangoSite):
    admin, login = "/admin/", "/admin/login/"
    member = ".user"
    endless = r"[?&](o|\w+__exact|_changelist_filters)="
    change = ("/admin/auth/group/1/change/", {"name": "Writers"})

    def set_up(self):
        super().set_up()
        self.pages = PAGES


def fill(host):
    from django.contrib.auth.models import Group, Permission, User
    from django.contrib.flatpages.models import FlatPage
    from django.contrib.sites.models import Site

    Site.objects.update(domain=host)
    User.objects.create_superuser(USER, password=PASSWORD)
    editors = Group.objects.create(name="Editors")
    editors.permissions.add(Permission.objects.get(codename="view_flatpage"))
    User.objects.create_user(MEMBER, password=PASSWORD, is_staff=True).groups.add(editors)
    contents = "".join(f'<a href="{path}">{title}</a> ' for title, path in PAGES.items())
    for title, path in {"Birds": "/", **PAGES}.items():
        FlatPage.objects.create(url=path, title=title, content=contents).sites.add(1)


def routes():
    from django.contrib import admin
    from django.contrib.flatpages.views import flatpage
    from django.urls import path, re_path

    return [path("admin/", admin.site.urls), re_path("^(?P<url>.*)$", flatpage)]


if __name__ == "__main__":
    apps = ("django.contrib.sites", "django.contrib.flatpages")
    serve(fill, routes, apps=apps, templates={"flatpages/default.html": PAGE})
