"""URL patterns for traditions, uploads, groups and selections."""

from django.urls import path

from stemmaweb.traditions.views import apparatus, groups, overview, selections, units, uploads, witnesses

urlpatterns = [
    path("", overview.show_home, name="home"),
    path("example/", overview.add_example, name="add-example"),
    path("uploads/", uploads.create_upload, name="receive-upload"),
    path("uploads/<key>/", uploads.show_upload, name="upload"),
    path("uploads/<key>/job/", uploads.show_upload_job, name="upload-job"),
    path("t/<key>/", overview.show_overview, name="tradition"),
    path("t/<key>/rename/", overview.rename_tradition, name="rename-tradition"),
    path("t/<key>/apparatus/", apparatus.show_apparatus, name="apparatus"),
    path("t/<key>/witnesses/", witnesses.list_witnesses, name="witnesses"),
    path("t/<key>/unit/", units.show_unit, name="unit"),
    path("t/<key>/witness/", witnesses.show_witness, name="witness"),
    path("t/<key>/groups/", groups.list_groups, name="groups"),
    path("t/<key>/groups/new/", groups.edit_group, name="new-group"),
    path("t/<key>/groups/<int:number>/", groups.show_group, name="group"),
    path("t/<key>/groups/<int:number>/change/", groups.edit_group, name="edit-group"),
    path("t/<key>/selections/", selections.list_selections, name="selections"),
    path("t/<key>/selections/new/", selections.edit_selection, name="new-selection"),
    path("t/<key>/selections/<int:number>/", selections.edit_selection, name="selection"),
    path("t/<key>/selections/new/effect/", selections.preview_selection),
    path("t/<key>/selections/<int:number>/effect/", selections.preview_selection),
]
