"""Responses that send a result's file, or report that a worker is still writing it."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect

from analysis.errors import InputError
from stemmaweb.core.compression import iter_decompressed_gzip
from stemmaweb.core.downloads import build_download_headers, build_download_response
from stemmaweb.jobs.long_polling import wait_for_job
from stemmaweb.runs import files
from stemmaweb.runs.models import PreparedFile, Run
from stemmaweb.runs.presenters import get_downloads

# How long a request waits for a worker. Then a browser gets a progress page, and a script must retry.
BROWSER_TIMEOUT_SECONDS, SCRIPT_TIMEOUT_SECONDS = 4, 60


def send_bundle(request: HttpRequest, run: Run) -> HttpResponseBase:
    """Respond with the reproduction bundle of `run`. The caller has checked access to `run`."""
    if not (run.job.is_done and run.allows_data_download):
        raise Http404
    return _send_file(
        request, run, files.BUNDLE_FILENAME, f"{run.tradition_name[:60]} {run.analysis_name}.zip"
    )


def send_result_file(request: HttpRequest, run: Run, name: str) -> HttpResponseBase:
    """Respond with the download `name` of `run`. The caller has checked access to `run`."""
    if name not in get_downloads(run) or not run.job.is_done:
        raise Http404
    return _send_file(request, run, name, f"{run.tradition_name[:60]} {run.analysis_name} {name}")


def _send_file(request: HttpRequest, run: Run, name: str, file_name: str) -> HttpResponseBase:
    if not files.is_slow_to_write(run, name, request.GET):
        return build_download_response(files.render_file_content(run, name, request.GET), file_name)
    file = files.get_or_create_prepared_file(
        run, name, request.GET, request.user if request.user.is_authenticated else None
    )
    is_browser = "text/html" in request.headers.get("Accept", "")
    if file.job.is_active:
        wait_for_job(file.job_id, BROWSER_TIMEOUT_SECONDS if is_browser else SCRIPT_TIMEOUT_SECONDS)
        file.job.refresh_from_db()
    if file.job.is_done:
        return _stream_decompressed_file(file, file_name)
    if is_browser:
        return redirect("run-file", run.key, file.key)
    if file.job.error:
        raise InputError(file.job.error)
    message = "The file is still being written. Ask again in a moment.\n"
    return HttpResponse(message, "text/plain", status=409, headers={"Retry-After": "2"})


def _stream_decompressed_file(file: PreparedFile, file_name: str) -> StreamingHttpResponse:
    """Decompress in chunks, because the pair table of 2,000 witnesses is 180 MB."""
    file.refresh_from_db(fields=["content"])
    return StreamingHttpResponse(
        iter_decompressed_gzip(file.content or b""), headers=build_download_headers(file_name)
    )
