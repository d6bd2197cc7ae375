"""Copy each tradition's name to its existing runs."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def fill_tradition_names(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    runs = apps.get_model("runs", "Run").objects.using(database)
    for pk, name in (
        apps.get_model("traditions", "Tradition").objects.using(database).values_list("pk", "name")
    ):
        runs.filter(revision__tradition=pk, tradition_name="").update(tradition_name=name)


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_names_and_files")]

    operations = [migrations.RunPython(fill_tradition_names, migrations.RunPython.noop)]
