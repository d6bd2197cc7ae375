"""URL patterns for the Review and History tabs."""

from django.urls import path

from stemmaweb.reviews.views import dashboard, discussion, history, proposal_form

urlpatterns = [
    path("t/<key>/review/", dashboard.show_dashboard, name="review"),
    path("t/<key>/review/queue/", dashboard.show_review_queue, name="review-queue"),
    path("t/<key>/review/news/", dashboard.show_activity, name="news"),
    path("t/<key>/review/assign/", dashboard.update_assignments, name="assign"),
    path("t/<key>/review/approvals/", dashboard.update_approval_policy, name="approvals"),
    path("t/<key>/review/passage/", discussion.show_discussion, name="discussion"),
    path("t/<key>/review/propose/", proposal_form.submit_proposal, name="propose"),
    path("t/<key>/history/", history.list_revisions, name="history"),
    path("t/<key>/history/compare/", history.compare_revisions, name="compare-revisions"),
    path("t/<key>/history/revert/", history.revert_revision, name="revert"),
    path("t/<key>/history/milestones/", history.add_milestone, name="milestone"),
    path("t/<key>/history/upload/", history.upload_collation, name="reupload"),
]
