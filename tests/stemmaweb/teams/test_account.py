"""The account usage page."""

import pytest

from stemmaweb.jobs.models import Job

pytestmark = pytest.mark.database


def test_account_page_shows_only_current_user_usage(
    owner_client, outsider_client, owner, tradition, settings
):
    settings.STORAGE_LIMIT_GB = 2
    Job.objects.create(kind="import", owner=owner, state="done", stored_bytes=12_340_000)
    run_url = owner_client.post(f"{tradition.get_absolute_url()}analyses/nj/", {"seed": 1}).url
    owner_page, outsider_page = owner_client.get("/account/").text, outsider_client.get("/account/").text
    assert (
        "12.3 MB</strong> of the 2 GB" in owner_page
        and "1 job waiting" in owner_page
        and run_url in owner_page
    )
    assert ">0 MB" in outsider_page and "no jobs waiting" in outsider_page and run_url not in outsider_page
