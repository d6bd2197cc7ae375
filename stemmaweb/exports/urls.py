"""URL patterns for exports."""

from django.urls import path

from stemmaweb.exports import views

urlpatterns = [
    path("t/<key>/export/", views.create_export, name="export"),
    path("t/<key>/export/original/", views.download_original, name="original"),
    path("t/<key>/exports/<export_key>/", views.show_export, name="exported"),
    path("t/<key>/exports/<export_key>/job/", views.handle_export_job, name="export-job"),
    path("t/<key>/exports/<export_key>/file/", views.download_export, name="export-file"),
]
