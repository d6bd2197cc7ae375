"""Analysis runs on a revision, their results and their permalinks."""
