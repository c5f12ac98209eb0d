"""What the sites that are built on Django share. The module of each is also its server."""

import sys

from tests.real import wsgi
from tests.real.software import Software

APPS = ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
MIDDLEWARE = (
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
)
CONTEXT = (
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
)
urlpatterns = []


class DjangoSite(Software):
    restless = ("django_session",)

    def set_up(self):
        self.database = self.folder / "django.sqlite3"
        self.serve_python()

    def snapshot(self):
        return super().snapshot() | {"auth_user": self.rows("auth_user", but=("last_login",))}

    def end_sessions(self):
        self.query("DELETE FROM django_session")


def serve(fill, routes, *, apps, templates, middleware=(), context=(), **more):
    """Set Django up with `more` settings, call `fill(host)`, and serve what `routes()` returns."""
    import django
    from django.conf import settings
    from django.contrib.staticfiles.views import serve as static_file
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application
    from django.urls import path
    from django.views.static import serve as media_file

    folder, language = sys.argv[1:]
    media = f"{folder}/media"
    loaders = [
        ("django.template.loaders.locmem.Loader", templates),
        "django.template.loaders.app_directories.Loader",
    ]
    options = {
        "context_processors": (*CONTEXT, *context),
        "loaders": [("django.template.loaders.cached.Loader", loaders)],
    }
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/django.sqlite3"}
    database["OPTIONS"] = {"timeout": 30, "transaction_mode": "IMMEDIATE"}
    database["OPTIONS"]["init_command"] = "PRAGMA synchronous = OFF"
    settings.configure(
        SECRET_KEY="for a test",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        STATIC_URL="/static/",
        MEDIA_URL="/media/",
        MEDIA_ROOT=media,
        EMAIL_BACKEND="django.core.mail.backends.dummy.EmailBackend",
        SITE_ID=1,
        LANGUAGE_CODE=language,
        DATABASES={"default": database},
        INSTALLED_APPS=list(dict.fromkeys([*apps, *(f"django.contrib.{app}" for app in APPS)])),
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        MIDDLEWARE=(*MIDDLEWARE, *middleware),
        TEMPLATES=[
            {"BACKEND": "django.template.backends.django.DjangoTemplates", "OPTIONS": options}
        ],
        **more,
    )
    django.setup()

    def install(host):
        urlpatterns.append(path("static/<path:path>", static_file, {"insecure": True}))
        urlpatterns.append(path("media/<path:path>", media_file, {"document_root": media}))
        urlpatterns.extend(routes())
        call_command("migrate", run_syncdb=True, verbosity=0)
        fill(host)
        return get_wsgi_application()

    wsgi.serve(install)
