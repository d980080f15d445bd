"""The settings that `wagtail start` makes, on the database that DATABASE_URL names."""

import os
from urllib.parse import urlparse

import pymysql
from mysite.settings.dev import *

pymysql.install_as_MySQLdb()

url = urlparse(os.environ["DATABASE_URL"])
DATABASES = {
    "default": {
        "ENGINE": f"django.db.backends.{'mysql' if url.scheme == 'mysql' else 'postgresql'}",
        "HOST": url.hostname,
        "PORT": url.port,
        "USER": url.username,
        "NAME": url.path[1:],
        # Without TLS, since PyMySQL otherwise loads the system's certificates for each connection.
        "OPTIONS": {"sql_mode": "TRADITIONAL", "ssl_disabled": True} if url.scheme == "mysql" else {},
    }
}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WAGTAIL_ENABLE_UPDATE_CHECK = False
