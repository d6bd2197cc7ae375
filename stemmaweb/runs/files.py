"""A result's downloads. Workers write the large ones, so that they do not delay page requests."""

from django.http import QueryDict

from stemmaweb.accounts.models import User
from stemmaweb.jobs.prepared_downloads import MAX_INLINE_SECONDS, get_or_submit_download
from stemmaweb.runs.models import PreparedFile, Run
from stemmaweb.runs.presenters import ResultView, get_downloads
from stemmaweb.runs.services import build_bundle, load_result

JOB_KIND, BUNDLE_FILENAME = "result-file", "reproduce.zip"
# The write rate for CSV. Excel is ten times slower.
CELLS_PER_SECOND = 1_000_000


def render_file_content(run: Run, filename: str, query: QueryDict) -> bytes:
    content = (
        build_bundle(run)
        if filename == BUNDLE_FILENAME
        else get_downloads(run)[filename](ResultView(run, load_result(run), query))
    )
    return content.encode() if isinstance(content, str) else content


def is_slow_to_write(run: Run, filename: str, query: QueryDict) -> bool:
    return _estimate_write_seconds(run, filename, query) > MAX_INLINE_SECONDS


def _estimate_write_seconds(run: Run, filename: str, query: QueryDict) -> float:
    """Estimate from the run's dimensions, because building the table is half the cost of writing it."""
    witness_count, unit_count = run.witness_count or 0, run.unit_count or 0
    stem, _, suffix = filename.rpartition(".")
    cell_count = {
        "reproduce": witness_count * unit_count // 3 + witness_count**2,
        # A row for each pair or for each unit.
        **dict.fromkeys(("table", "result"), max(5 * witness_count**2, 10 * unit_count)),
        "square": witness_count**2,
        "changes": 0 if query.get("edge") else 25 * unit_count,
        **dict.fromkeys(("readings", "majority", "units"), 25 * unit_count),
        **dict.fromkeys(("shortest-trees", "best-trees", "sampled-trees"), 2_000 * witness_count),
    }.get(stem, 0)
    return cell_count * (10 if suffix == "xlsx" else 1) / CELLS_PER_SECOND


def get_or_create_prepared_file(
    run: Run, filename: str, query: QueryDict, owner: User | None
) -> PreparedFile:
    """Return the matching file that is finished or in progress, or else submit a job for a new one."""
    return get_or_submit_download(
        run.files,
        {"name": filename, "query": query.urlencode()},
        job_kind=JOB_KIND,
        owner=owner,
        estimated_seconds=_estimate_write_seconds(run, filename, query),
        retention_scope=run.files.all(),
    )
