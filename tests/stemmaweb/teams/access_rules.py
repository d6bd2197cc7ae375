"""The access rule of each route.

A new URL pattern needs a rule here, and a new model needs an instance in scenario.py.

A rule is a pair of allowed role sets, for GET and for POST. A single set denotes a read-only page: POST
allows no more roles than GET, and neither writes to the database.
"""

ALL_ROLES = {"anonymous", "link", "outsider", "reader", "reviewer", "editor", "owner"}
AUTHENTICATED_ROLES = ALL_ROLES - {"anonymous", "link"}
OWNER_ROLES = {"owner"}
EDITOR_ROLES = OWNER_ROLES | {"editor"}
REVIEWER_ROLES = EDITOR_ROLES | {"reviewer"}
MEMBER_ROLES = REVIEWER_ROLES | {"reader"}
# Members, and everyone once the tradition is published.
PUBLIC_ROLES = MEMBER_ROLES | {"published"}
# The public roles, and the holder of a share link to the result.
SHARE_LINK_ROLES = PUBLIC_ROLES | {"link"}
# The user who created the upload or started the job. In the scenario, that is the owner.
CREATOR_ROLES = OWNER_ROLES
NO_ROLES = set()

ACCESS_RULES = {
    "healthz": ALL_ROLES,
    "": ALL_ROLES,
    "sign-in/": (ALL_ROLES, ALL_ROLES),
    "sign-out/": (NO_ROLES, ALL_ROLES),
    "welcome/<token>/": (ALL_ROLES, ALL_ROLES),
    "join/<token>/": (ALL_ROLES, ALL_ROLES),
    "password/<uidb64>/<token>/": (ALL_ROLES, ALL_ROLES),
    # Both are off by default.
    "sign-up/": NO_ROLES,
    "password/forgotten/": NO_ROLES,
    "password/": (AUTHENTICATED_ROLES, AUTHENTICATED_ROLES),
    "account/": AUTHENTICATED_ROLES,
    "email/": (AUTHENTICATED_ROLES, AUTHENTICATED_ROLES),
    "tokens/": (AUTHENTICATED_ROLES, AUTHENTICATED_ROLES),
    "api/": ALL_ROLES,
    # The API ignores session cookies. tests/stemmaweb/api/test_access.py has the rule of each endpoint.
    "api/<catch_all:endpoint>": NO_ROLES,
    "example/": (NO_ROLES, AUTHENTICATED_ROLES),
    "uploads/": (NO_ROLES, AUTHENTICATED_ROLES),
    "uploads/<key>/": (CREATOR_ROLES, CREATOR_ROLES),
    "uploads/<key>/job/": (CREATOR_ROLES, CREATOR_ROLES),
    "t/<key>/": PUBLIC_ROLES,
    "t/<key>/rename/": (NO_ROLES, EDITOR_ROLES),
    "t/<key>/apparatus/": PUBLIC_ROLES,
    "t/<key>/witnesses/": PUBLIC_ROLES,
    "t/<key>/witness/": PUBLIC_ROLES,
    "t/<key>/unit/": (PUBLIC_ROLES, EDITOR_ROLES),
    "t/<key>/groups/": PUBLIC_ROLES,
    "t/<key>/groups/new/": (EDITOR_ROLES, EDITOR_ROLES),
    "t/<key>/groups/<int:number>/": PUBLIC_ROLES,
    "t/<key>/groups/<int:number>/change/": (EDITOR_ROLES, EDITOR_ROLES),
    "t/<key>/selections/": PUBLIC_ROLES,
    "t/<key>/selections/new/": (EDITOR_ROLES, EDITOR_ROLES),
    "t/<key>/selections/<int:number>/": (EDITOR_ROLES, EDITOR_ROLES),
    "t/<key>/selections/new/effect/": (NO_ROLES, EDITOR_ROLES),
    "t/<key>/selections/<int:number>/effect/": (NO_ROLES, EDITOR_ROLES),
    "t/<key>/export/": (PUBLIC_ROLES, PUBLIC_ROLES),
    "t/<key>/export/original/": MEMBER_ROLES,
    "t/<key>/exports/<export_key>/": PUBLIC_ROLES,
    "t/<key>/exports/<export_key>/job/": (PUBLIC_ROLES, MEMBER_ROLES),
    "t/<key>/exports/<export_key>/file/": PUBLIC_ROLES,
    "t/<key>/stemmata/": PUBLIC_ROLES,
    "t/<key>/stemmata/passage/": (PUBLIC_ROLES, EDITOR_ROLES),
    "t/<key>/stemmata/conflicts/": PUBLIC_ROLES,
    "t/<key>/stemmata/drafts/": (PUBLIC_ROLES, EDITOR_ROLES),
    "t/<key>/stemmata/drafts/<acceptance_key>/": (EDITOR_ROLES, EDITOR_ROLES),
    "t/<key>/stemmata/relatives/": PUBLIC_ROLES,
    "t/<key>/stemmata/pair/": PUBLIC_ROLES,
    "t/<key>/review/": MEMBER_ROLES,
    "t/<key>/review/queue/": MEMBER_ROLES,
    "t/<key>/review/news/": (MEMBER_ROLES, MEMBER_ROLES),
    "t/<key>/review/assign/": (NO_ROLES, EDITOR_ROLES),
    "t/<key>/review/approvals/": (NO_ROLES, OWNER_ROLES),
    "t/<key>/review/passage/": (MEMBER_ROLES, REVIEWER_ROLES),
    "t/<key>/review/propose/": (REVIEWER_ROLES, REVIEWER_ROLES),
    "t/<key>/history/": MEMBER_ROLES,
    "t/<key>/history/compare/": MEMBER_ROLES,
    "t/<key>/history/revert/": (NO_ROLES, EDITOR_ROLES),
    "t/<key>/history/milestones/": (NO_ROLES, EDITOR_ROLES),
    "t/<key>/history/upload/": (EDITOR_ROLES, EDITOR_ROLES),
    "t/<key>/analyses/": PUBLIC_ROLES,
    "t/<key>/analyses/<name>/": (REVIEWER_ROLES, REVIEWER_ROLES),
    "t/<key>/compare/": PUBLIC_ROLES,
    "t/<key>/compare/new/": (REVIEWER_ROLES, REVIEWER_ROLES),
    "r/<key>/": SHARE_LINK_ROLES,
    "r/<key>/job/": (SHARE_LINK_ROLES, REVIEWER_ROLES),
    "r/<key>/again/": (NO_ROLES, REVIEWER_ROLES),
    "r/<key>/share/": (NO_ROLES, OWNER_ROLES),
    # A share link grants access only if the owner has enabled `with_data`.
    "r/<key>/reproduce.zip": PUBLIC_ROLES,
    "r/<key>/download/<name>": SHARE_LINK_ROLES,
    "r/<key>/files/<file_key>/": SHARE_LINK_ROLES,
    "chance/": ALL_ROLES,
    "chance/counts/": (AUTHENTICATED_ROLES, AUTHENTICATED_ROLES),
    "chance/counts/<key>/": CREATOR_ROLES,
    "chance/counts/<key>/job/": (CREATOR_ROLES, CREATOR_ROLES),
    "chance/counts/<key>/download/<name>": CREATOR_ROLES,
    "t/<key>/team/": MEMBER_ROLES,
    "t/<key>/team/leave/": (NO_ROLES, MEMBER_ROLES),
    "t/<key>/team/<int:number>/": (NO_ROLES, OWNER_ROLES),
    "t/<key>/invitations/": (NO_ROLES, OWNER_ROLES),
    "t/<key>/invitations/<int:number>/": (NO_ROLES, OWNER_ROLES),
    "t/<key>/sharing/": (OWNER_ROLES, OWNER_ROLES),
    "t/<key>/delete/": (OWNER_ROLES, OWNER_ROLES),
    "t/<key>/archive/": (OWNER_ROLES, OWNER_ROLES),
    "deleted/": AUTHENTICATED_ROLES,
    "deleted/<key>/": (NO_ROLES, OWNER_ROLES),
    "archives/": (AUTHENTICATED_ROLES, AUTHENTICATED_ROLES),
    "archives/<key>/": CREATOR_ROLES,
    "archives/<key>/job/": (CREATOR_ROLES, CREATOR_ROLES),
    "archives/<key>/file/": CREATOR_ROLES,
}

# POST data for routes where an empty POST would not request a change.
POST_DATA_BY_ROUTE = {
    "t/<key>/stemmata/passage/": {"do": "save", "seen": 1},
    "t/<key>/stemmata/drafts/": {"seen": 1},
    "t/<key>/review/passage/": {"do": "comment", "text": "Hm"},
    "t/<key>/review/propose/": {"seen": 1, "reason": "Hm"},
    "t/<key>/review/approvals/": {"approvals": 1},
    "t/<key>/delete/": {"delete": ""},
    "t/<key>/invitations/": {"role": 40},
    "t/<key>/team/<int:number>/": {"role": 40},
}
