"""Relates a submission with a feature or label map to the same model without one."""

from bench.submissions.reader import Submission


def has_commitment(submission: Submission) -> bool:
    """Return whether the model runs with a feature map or a label map."""
    return submission.model != submission.manifest.card.name


def get_base_model(submission: Submission) -> tuple[object, ...]:
    """Return the identity of the model, without its maps."""
    manifest = submission.manifest
    return manifest.card.name, manifest.card.revision, manifest.options, manifest.precision
