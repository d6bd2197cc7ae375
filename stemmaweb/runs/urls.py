"""URLs of analyses, results, comparisons and the chance calculator."""

from django.urls import path

from stemmaweb.runs import comparison_views, significance_views, views

urlpatterns = [
    path("t/<key>/analyses/", views.list_analyses, name="analyses"),
    path("t/<key>/analyses/<name>/", views.start_analysis, name="start-run"),
    path("t/<key>/compare/", comparison_views.show_comparison, name="comparison"),
    path("t/<key>/compare/new/", comparison_views.start_comparison, name="start-comparison"),
    path("r/<key>/", views.show_run, name="run"),
    path("r/<key>/job/", views.show_run_job, name="run-job"),
    path("r/<key>/again/", views.rerun_analysis, name="run-again"),
    path("r/<key>/share/", views.update_share_links, name="share-run"),
    path("r/<key>/reproduce.zip", views.download_bundle, name="run-bundle"),
    path("r/<key>/download/<name>", views.download_result, name="run-download"),
    path("r/<key>/files/<file_key>/", views.show_file_progress, name="run-file"),
    path("chance/", significance_views.show_calculator, name="calculator"),
    path("chance/counts/", significance_views.start_counts_run, name="counts"),
    path("chance/counts/<key>/", significance_views.show_counts_result, name="counts-result"),
    path("chance/counts/<key>/job/", significance_views.show_counts_job, name="counts-job"),
    path(
        "chance/counts/<key>/download/<name>",
        significance_views.download_counts_table,
        name="counts-download",
    ),
]
