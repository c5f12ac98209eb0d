"""A real Django admin on a free port, which it prints. Its one member of staff may view groups."""

import itertools
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import django
from django.conf import settings

APPS = ("admin", "auth", "contenttypes", "sessions", "messages")
CONTEXT = (
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
)
settings.configure(
    SECRET_KEY="for a test",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "django.sqlite3"}},
    INSTALLED_APPS=[f"django.contrib.{app}" for app in APPS],
    SESSION_ENGINE="django.contrib.sessions.backends.cache",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {"context_processors": CONTEXT},
        }
    ],
)
urlpatterns = []


class Server(ThreadingMixIn, WSGIServer):
    request_queue_size = 256


class Quiet(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass


def main():
    django.setup()
    from django.contrib import admin
    from django.contrib.auth.models import Group, Permission, User
    from django.core.cache import cache
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    call_command("migrate", verbosity=0)
    ada = User.objects.create_user("ada", password="lovelace", is_staff=True)
    ada.user_permissions.add(Permission.objects.get(codename="view_group"))
    Group.objects.bulk_create(Group(name=f"Group {n}") for n in range(30))
    application, count = get_wsgi_application(), itertools.count(1)

    def forgetful(environ, start_response):
        if next(count) == 25:
            cache.clear()  # every session ends
        return application(environ, start_response)

    with make_server("127.0.0.1", 0, forgetful, Server, Quiet) as server:
        print(server.server_port, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
