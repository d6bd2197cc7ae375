"""Members, invitations, publication, archives and deletion of traditions."""
