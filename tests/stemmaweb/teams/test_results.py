"""Sharing, citing, rerunning and reproducing a result."""

import io
import json
import zipfile
from dataclasses import replace

import pytest
from lxml import html

from analysis.formats.reader import read_files
from analysis.framework.registry import ANALYSIS_MODULES
from analysis.framework.reproduction import reproduce_result
from stemmaweb.cli import main
from stemmaweb.runs.citations import build_run_citation
from stemmaweb.runs.models import Run
from stemmaweb.traditions.revisions import create_revision, create_tradition
from tests.stemmaweb.teams.scenario import PRIVATE_MARKER, crawl_links, read_response_body


def rewrite_zip_member(content, member_name, transform):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source_zip, zipfile.ZipFile(buffer, "w") as target_zip:
        for member in source_zip.namelist():
            target_zip.writestr(
                member,
                transform(source_zip.read(member)) if member == member_name else source_zip.read(member),
            )
    return buffer.getvalue()


@pytest.mark.parametrize("analysis_name", ANALYSIS_MODULES)
def test_shared_result_hides_private_data_and_is_reproducible(scenario, client, analysis_name):
    run = scenario.run_analysis(analysis_name)
    share_url = run.share_links.create(with_data=True).get_absolute_url()
    secrets = (PRIVATE_MARKER, scenario.tradition.key, run.key, scenario.run.key, scenario.group.name)
    response_by_url = dict(crawl_links(client, f"{share_url}?colour=groups"))
    for url, response in response_by_url.items():
        assert response.status_code == 200, url
        if url.startswith("/r/"):
            assert url.startswith(share_url)
            assert [secret for secret in secrets if secret.encode() in read_response_body(response)] == [], (
                url
            )
            assert response["Referrer-Policy"] == "no-referrer"
            assert "noindex" in response["X-Robots-Tag"]
    page = html.fromstring(client.get(share_url).text)
    assert not page.xpath("//nav[@aria-label='Tradition']")
    assert run.methods in page.text_content()
    assert reproduce_result(response_by_url[f"{share_url}reproduce.zip"].content).differences == []


def test_share_link_preserves_view_flags_staleness_and_is_revocable(scenario, role_client_factory, client):
    owner_client, run_url = role_client_factory("owner"), scenario.run.get_absolute_url()
    page = owner_client.post(f"{run_url}share/?witness=A", {"label": "Referee"}, follow=True)
    [share_url] = html.fromstring(page.text).xpath("//a[text()='Referee']/@href")
    assert "Relatives of" in client.get(share_url).text
    assert "has changed since" not in client.get(share_url).text
    create_revision(
        scenario.tradition,
        scenario.owner,
        "Later",
        lambda previous_collation: replace(previous_collation, title="New"),
    )
    assert "has changed since" in client.get(share_url).text
    owner_client.post(f"{run_url}share/", {"revoke": share_url.split("/")[2]})
    assert client.get(share_url).status_code == 404
    assert client.get(scenario.share_link.get_absolute_url()).status_code == 200


def test_methods_paragraph_includes_selection_seed_and_version(scenario, role_client_factory):
    run = scenario.run_analysis("significance")
    methods = role_client_factory("reader").get(run.get_absolute_url()).context["methods_paragraph"]
    assert methods.startswith(run.methods)
    for expected_text in (
        "“Choice”",
        ": G)",
        "6 witnesses",
        "seed 5",
        f"Stemmarium {run.versions['stemmarium']}",
    ):
        assert expected_text in methods


def test_bibtex_escapes_tradition_name(scenario):
    scenario.run.tradition_name = "50% }\\input{x} & Λόγος_1\n~"
    citation = build_run_citation(scenario.run, "http://127.0.0.1/r/a/?b=%7D")
    expected = r"50\% \textbraceright{}\textbackslash{}input\textbraceleft{}x\textbraceright{} \& Λόγος\_1 "
    assert expected + r"\textasciitilde{}, revision 1}}," in citation.bibtex
    assert "url = {http://127.0.0.1/r/a/?b=%7D}," in citation.bibtex
    assert "50% }\\input{x} & Λόγος_1 ~" in citation.text


def test_rerun_uses_current_revision_and_recorded_selection(scenario, role_client_factory):
    create_revision(
        scenario.tradition,
        scenario.owner,
        "Later",
        lambda previous_collation: replace(previous_collation, title="New"),
    )
    scenario.selection.delete()
    role_client_factory("reviewer").post(f"{scenario.run.get_absolute_url()}again/")
    repeated_run = Run.objects.latest("pk")
    assert (repeated_run.revision.number, repeated_run.seed, repeated_run.author) == (
        2,
        5,
        scenario.users["reviewer"],
    )
    assert (repeated_run.selection, repeated_run.parameters) == (
        scenario.run.selection,
        scenario.run.parameters,
    )


def test_comparison_permalink_works_after_selection_deletion(scenario, role_client_factory):
    reader_client, relatives_url = (
        role_client_factory("reader"),
        f"{scenario.tradition.get_absolute_url()}stemmata/relatives/",
    )
    initial_response = reader_client.get(relatives_url, {"witness": "A", "selection": scenario.selection.pk})
    scenario.selection.delete()
    permalink_response = reader_client.get(initial_response.context["permalink"])
    assert permalink_response.context["view_state"].comparison_state.comparison.collation.sigla == tuple(
        "ABCDEF"
    )
    assert permalink_response.context["view_state"].is_pinned


def test_reproduce_exit_code_distinguishes_mismatch_and_invalid_input(
    scenario, role_client_factory, tmp_path, capsys
):
    content, zip_path = (
        role_client_factory("reader").get(f"{scenario.run.get_absolute_url()}reproduce.zip").content,
        tmp_path / "r.zip",
    )
    zip_path.write_bytes(content)
    main(["reproduce", str(zip_path)])
    assert capsys.readouterr().out.startswith("Reproduced")

    def clear_selection(manifest_json):
        return json.dumps(json.loads(manifest_json) | {"selection": {}})

    for modified_content, expected_exit_code, expected_text in (
        (rewrite_zip_member(content, "parameters.json", clear_selection), 1, "Not reproduced"),
        (rewrite_zip_member(content, "parameters.json", lambda manifest_json: "[]"), 2, "damaged"),
        (b"unit,A,B", 2, "not a result's zip"),
    ):
        zip_path.write_bytes(modified_content)
        with pytest.raises(SystemExit) as exc_info:
            main(["reproduce", str(zip_path)])
        assert exc_info.value.code == expected_exit_code
        assert expected_text in "".join(capsys.readouterr())


def test_real_data_result_is_reproducible(shared_directory, owner, owner_client, finished_run_factory):
    collation = read_files([shared_directory / "data/collations/3_john_collation.xml"]).collation
    url = finished_run_factory(create_tradition(owner, "3 John", collation, "").tradition, "coherence")
    assert reproduce_result(owner_client.get(f"{url}reproduce.zip").content).differences == []
