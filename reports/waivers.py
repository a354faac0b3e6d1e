"""A waiver in words, for the summary and the report."""

from studylock.checks.context import Context
from studylock.pipeline.study.waivers import Waived


def waived_for(context: Context, waiver: Waived) -> str:
    versions = {
        version.stage.fingerprint: f"version {version.number} of {condition}"
        for condition, history in context.versions.tried.items()
        for version in history
    }
    stages = {record.fingerprint: record.stage for record in context.workspace.manifest.records}
    return ", ".join(versions.get(key) or stages.get(key, key[:12]) for key in waiver.fingerprints)
