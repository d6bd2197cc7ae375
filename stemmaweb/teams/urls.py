"""URL patterns for members, sharing, deletion, archives and account usage."""

from django.urls import path

from stemmaweb.teams.views import account, archives, retention, team

urlpatterns = [
    path("account/", account.show_account_usage, name="account"),
    path("t/<key>/team/", team.list_members, name="team"),
    path("t/<key>/team/leave/", team.leave_team, name="leave"),
    path("t/<key>/team/<int:number>/", team.change_member, name="member"),
    path("t/<key>/invitations/", team.invite_member, name="invite"),
    path("t/<key>/invitations/<int:number>/", team.revoke_invitation, name="withdraw-invitation"),
    path("join/<token>/", team.accept_invitation, name="invitation"),
    path("t/<key>/sharing/", retention.manage_sharing, name="sharing"),
    path("t/<key>/delete/", retention.delete_tradition, name="delete-tradition"),
    path("deleted/", retention.list_deleted_traditions, name="deleted"),
    path("deleted/<key>/", retention.restore_tradition, name="restore-tradition"),
    path("t/<key>/archive/", archives.export_archive, name="archive"),
    path("archives/", archives.import_archive, name="import-archive"),
    path("archives/<key>/", archives.show_transfer, name="transfer"),
    path("archives/<key>/job/", archives.handle_transfer_job, name="transfer-job"),
    path("archives/<key>/file/", archives.download_archive, name="transfer-file"),
]
