"""The list of analyses, and the terminology of its forms."""

import re
from dataclasses import replace

import pytest
from lxml import html

from analysis.framework.registry import ANALYSIS_MODULES
from analysis.simulate import simulate_example
from stemmaweb.traditions.revisions import create_tradition

MANUSCRIPT_TERMS_PATTERN = re.compile(r"\b(?:witness|witnesses|units?|readings?)\b", re.IGNORECASE)


@pytest.fixture
def language_tradition(owner):
    return create_tradition(
        owner, "Tongues", replace(simulate_example().collation, kind="languages"), ""
    ).tradition


def fetch_page_text(client, url, xpath="//main"):
    return " ".join(html.fromstring(client.get(url).text).xpath(f"{xpath}//text()"))


def test_index_lists_each_analysis_once_in_order(owner_client, tradition):
    page = html.fromstring(owner_client.get(f"{tradition.get_absolute_url()}analyses/").text)
    names = [link.split("/")[-2] for link in page.xpath("//ul[@class='cards']//a/@href")]
    assert names[:3] == ["agreement", "groups", "parsimony"]
    assert sorted(names) == sorted([*ANALYSIS_MODULES, "new"])


@pytest.mark.parametrize("page", ["", *(f"{name}/" for name in ANALYSIS_MODULES)])
def test_cards_and_forms_use_language_terminology(owner_client, language_tradition, page):
    assert not MANUSCRIPT_TERMS_PATTERN.findall(
        fetch_page_text(owner_client, f"{language_tradition.get_absolute_url()}analyses/{page}")
    )


@pytest.mark.parametrize("name", ["nj", "parsimony"])
def test_summary_and_record_use_language_terminology(
    owner_client, language_tradition, finished_run_factory, name
):
    text = fetch_page_text(
        owner_client,
        finished_run_factory(language_tradition, name),
        "//*[@class='summary' or @class='record']",
    )
    assert "languages" in text
    assert not MANUSCRIPT_TERMS_PATTERN.findall(text)
