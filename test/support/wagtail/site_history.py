"""Runs the site's migrations one by one. Today's code cannot use yesterday's tables, so rows are written through each migration's own models."""

import itertools
import json
import uuid

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

# Parents first. No one migration has them all, since some are renamed or dropped.
WRITTEN = """auth.user sessions.session admin.logentry taggit.tag taggit.taggeditem wagtailusers.userprofile
    wagtailcore.pagerevision wagtailcore.revision wagtailcore.pagelogentry wagtailcore.modellogentry wagtailcore.uploadedfile
    wagtaildocs.document wagtaildocs.uploadeddocument wagtailimages.image wagtailimages.uploadedimage wagtailembeds.embed
    wagtailforms.formsubmission wagtailredirects.redirect wagtailsearch.query wagtailsearch.querydailyhits""".split()
ROOT_PAGE = PAGE_TYPE = 1
numbers = itertools.count(1)


def value_for(field):
    number, kind = next(numbers), field.get_internal_type()
    if field.name in ("page", "object_id"):
        return ROOT_PAGE
    if field.is_relation:
        return field.related_model._base_manager.order_by("pk").values_list("pk", flat=True).last()
    if field.choices:
        return field.choices[0][0]
    if "Integer" in kind:
        return number
    # The migrations read these two of a revision.
    content = {"content_type": PAGE_TYPE, "title": f"Größe {number} 😀"}
    return {
        "BooleanField": number % 2 == 0,
        "DateField": timezone.now().date(),
        "DateTimeField": timezone.now(),
        "JSONField": content,
        # Several of these become JSON columns.
        "TextField": json.dumps(content, ensure_ascii=False),
        "UUIDField": uuid.UUID(int=number),
    }.get(kind, f"v{number}")


def write(model):
    """Inserts a row and deletes it, then inserts another and updates it."""
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    values = lambda: {field.attname: value_for(field) for field in fields}
    added = lambda: model._base_manager.filter(pk=model._base_manager.create(**values()).pk)
    added()._raw_delete(connection.alias)
    added().update(**values())


def write_rows(state, app=None):
    for name in WRITTEN:
        label, model = name.split(".")
        if (label, model) in state.models and (app is None or label in (app, "auth")):
            write(state.apps.get_model(name))


def history():
    """Stops once every app has had its first migration, and then after each further one, whose name it yields."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    early = {key for root in graph.root_nodes() for key in graph.forwards_plan(root)}
    plan = [step for step in executor.migration_plan(graph.leaf_nodes()) if (step[0].app_label, step[0].name) in early]
    state = executor.migrate(None, plan)
    write_rows(state)
    yield None
    executor.loader.build_graph()
    for migration, _ in executor.migration_plan(graph.leaf_nodes()):
        state = executor.apply_migration(state, migration)
        write_rows(state, migration.app_label)
        yield str(migration)
