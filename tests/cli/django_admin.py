"""Django's own admin over HTTPS on loopback: `python django_admin.py FOLDER ROWS` prints its port.

FOLDER has the certificate and gets the database, in which the rows are groups.
"""

import socketserver
import ssl
import sys
from pathlib import Path
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import django
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.urls import path

urlpatterns = []


class Server(socketserver.ThreadingMixIn, WSGIServer):
    daemon_threads = True


class Handler(WSGIRequestHandler):
    def get_environ(self):
        return super().get_environ() | {"HTTPS": "on"}


def configure(folder):
    apps = ["admin", "auth", "contenttypes", "messages", "sessions"]
    processors = [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    ]
    engine = {"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}
    settings.configure(
        ALLOWED_HOSTS=["127.0.0.1"],
        CSRF_COOKIE_SECURE=True,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "site.db"}},
        INSTALLED_APPS=[f"django.contrib.{name}" for name in apps],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],  # it is quick
        ROOT_URLCONF=__name__,
        SECRET_KEY="for a test",
        SESSION_COOKIE_SECURE=True,
        STATIC_URL="/static/",
        TEMPLATES=[engine | {"OPTIONS": {"context_processors": processors}}],
    )
    django.setup()


def serve(folder, rows):
    configure(folder)
    from django.contrib import admin
    from django.contrib.auth.models import Group, User

    call_command("migrate", verbosity=0)
    User.objects.create_superuser("ann", password="right")
    Group.objects.bulk_create(Group(name=f"row {number}") for number in range(rows))
    admin.site.get_model_admin(Group).list_per_page = 10
    urlpatterns.append(path("admin/", admin.site.urls))

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.pem")
    with make_server("127.0.0.1", 0, get_wsgi_application(), Server, Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        print(server.server_port, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2]))
