"""The job handler for re-imports."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from analysis.errors import InputError
from analysis.formats.import_types import ImportResult
from analysis.framework.declaration import Json
from stemmaweb.reviews.reimport import CELLS_QUESTION_KEY, STEMMATA_QUESTION_KEY, ReimportPlan
from stemmaweb.traditions.models import Revision, Role, Upload
from stemmaweb.traditions.preview import build_preview
from stemmaweb.traditions.revisions import lock_tradition
from stemmaweb.traditions.work import ImportHandler


class ReimportHandler(ImportHandler, kind="reupload"):
    """Previews and stores a corrected collation of an existing tradition."""

    def get_reader_answers(self, upload: Upload) -> Mapping[str, str]:
        return {
            key: answer
            for key, answer in upload.answers.items()
            if key not in (CELLS_QUESTION_KEY, STEMMATA_QUESTION_KEY)
        }

    def build_upload_preview(self, upload: Upload, imported: ImportResult) -> Json:
        assert upload.tradition
        plan = ReimportPlan(upload.tradition, imported.collation, upload.answers)
        import_result = replace(imported, questions=(*imported.questions, *plan.build_questions()))
        return build_preview(import_result) | {"differences": plan.build_diff_preview()}

    def prepare_commit(self, upload: Upload, imported: ImportResult) -> Callable[[], Revision]:
        tradition = upload.tradition
        assert tradition and upload.preview
        plan_args = (tradition, imported.collation, upload.answers, upload.preview["differences"]["revision"])
        # Compute the plan before taking the lock, which blocks all other edits.
        precomputed_plan = ReimportPlan(*plan_args)

        def commit_plan() -> Revision:
            with lock_tradition(tradition):
                if not tradition.memberships.filter(user=upload.owner, role__gte=Role.EDITOR).exists():
                    raise InputError("You are no longer an editor of this tradition.")
                plan = precomputed_plan if precomputed_plan.is_current else ReimportPlan(*plan_args)
                return plan.commit_revision(upload.owner, f"Uploaded {upload}: {upload.name}")

        return commit_plan
