import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agencies", "0001_initial"),
        ("structures", "__first__"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="structure",
            field=models.ForeignKey(
                help_text="Set for a logger, which may only upload this structure's records.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="structures.structure",
            ),
        ),
    ]
