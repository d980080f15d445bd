"""Runs the site in one process, since Django takes seconds to load. Each line of input names a function here and its arguments."""

import contextlib
import io
import json
import sys
import traceback

import django

django.setup()

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from site_history import history
from wagtail.models import Page

browser = Client()
migrations = history()


def manage(*words):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        call_command(*words)
    return printed.getvalue()


def migrate_next():
    return next(migrations, None)


def add_user(name, password):
    """Past the forms, which look for a duplicate themselves, so that only the database can refuse one."""
    try:
        with transaction.atomic():
            User.objects.create_superuser(name, password=password)
        return "added"
    except IntegrityError:
        return "refused"


def request(path, form=None):
    response = browser.get(path) if form is None else browser.post(path, form)
    return {"status": response.status_code, "text": response.content.decode()}


def page_id(slug):
    return Page.objects.get(slug=slug).id


def rows(*left_out):
    """Every table as the application reads it, which is the same on either engine."""
    models = {model._meta.db_table: model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy}
    models["django_migrations"] = MigrationRecorder.Migration

    def rows_of(model):
        columns = [field.attname for field in model._meta.local_concrete_fields]
        return sorted(json.dumps(row, default=str, sort_keys=True) for row in model._base_manager.values(*columns))

    return {table: rows_of(models[table]) for table in connection.introspection.table_names() if table not in left_out}


answers, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    name, *arguments = json.loads(line)
    try:
        answer = {"value": globals()[name](*arguments)}
    except (Exception, SystemExit):
        answer = {"error": traceback.format_exc()}
    print(json.dumps(answer), file=answers, flush=True)
